package store

import "errors"

// ErrTimestampsSpent means that a reservation would pass the largest timestamp,
// which is 2^63-1 in every store, so that data can move between them.
var ErrTimestampsSpent = errors.New("not that many timestamps are left")
