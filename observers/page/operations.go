package page

import "example.com/percolator/observers/api"

// The declarations of package [api], for operations on the index.
type (
	Operation           = api.Operation[Index]
	One[Q, R any]       = api.One[Index, Q, R]
	List[Q, R any]      = api.List[Index, Q, R]
	Export[Q, R, T any] = api.Export[Index, Q, R, T]
	Download[Q any]     = api.Download[Index, Q]
	Command[Q any]      = api.Command[Index, Q]
)
