package server

import (
	"context"
	"errors"

	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
)

var fingerprintOperations = []api.Operation[*observers.Index]{getFingerprint, fingerprintCommand, getTreeFingerprint}

// Fingerprinted is a key with its fingerprint.
type Fingerprinted struct {
	URL         string `json:"url"`
	Fingerprint string `json:"fingerprint"`
}

func printFingerprint(p api.Printer, f Fingerprinted) { p.Line("%s", f.Fingerprint) }

// fingerprintRequest has a URL that is parsed only if it is not a key. Most
// callers send a key, and parsing one costs more than looking it up.
type fingerprintRequest struct {
	URL string `json:"url" doc:"The page's URL."`
}

var getFingerprint = api.One[*observers.Index, fingerprintRequest, Fingerprinted]{
	Route:   "GET /v1/fingerprint",
	Summary: "Get a page's fingerprint",
	Class:   api.Lookup,
	Answer: func(ctx context.Context, ix *observers.Index, q fingerprintRequest) (Fingerprinted, error) {
		hash, err := ix.Fingerprint(ctx, q.URL)
		if !errors.Is(err, observers.ErrNotFound) {
			return Fingerprinted{q.URL, hash.String()}, err
		}
		key, err := api.ParseURL(q.URL)
		if err != nil {
			return Fingerprinted{}, api.Invalid("url: %v", err)
		}
		hash, err = ix.Fingerprint(ctx, string(key))
		return Fingerprinted{string(key), hash.String()}, err
	},
	Text: printFingerprint,
}

var fingerprintCommand = api.Command[*observers.Index, api.PageRequest]{
	Command: "fingerprint URL...",
	Summary: "Print fingerprints, one a line",
	Help:    "Print each page's fingerprint, which moves when its body, its outlinks or its inlinks do.",
	Example: "percolator fingerprint https://example.com/a https://example.com/b",
	Group:   api.GroupPage,
	Run: func(ctx context.Context, t api.Terminal, q api.PageRequest) error {
		return getFingerprint.Print(ctx, t, fingerprintRequest{string(q.URL)})
	},
}

var getTreeFingerprint = api.One[*observers.Index, api.PageRequest, Fingerprinted]{
	Route:   "GET /v1/fingerprint/tree",
	Command: "fingerprint URL... --tree",
	Summary: "Print a digest of the page and all that it reaches",
	Example: "percolator fingerprint --tree https://example.com/docs/",
	Group:   api.GroupPage,
	Answer: func(ctx context.Context, ix *observers.Index, q api.PageRequest) (Fingerprinted, error) {
		digest, err := ix.TreeFingerprint(ctx, string(q.URL))
		return Fingerprinted{string(q.URL), digest.String()}, err
	},
	Text: printFingerprint,
}
