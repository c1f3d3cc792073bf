package fingerprint

import (
	"context"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

var operations = []page.Operation{getFingerprint, fingerprintCommand, getTreeFingerprint}

func printFingerprint(p api.Printer, f Fingerprinted) { p.Line("%s", f.Fingerprint) }

// fingerprintRequest has a URL that is parsed only if it is not a key. Most
// callers send a key, and parsing one costs more than looking it up.
type fingerprintRequest struct {
	URL string `json:"url" doc:"The page's URL."`
}

var getFingerprint = page.One[fingerprintRequest, Fingerprinted]{
	Route:   "GET /v1/fingerprint",
	Summary: "Get a page's fingerprint",
	Class:   api.Lookup,
	Answer: func(ctx context.Context, ix page.Index, q fingerprintRequest) (Fingerprinted, error) {
		return Of(ctx, ix, q.URL)
	},
	Text: printFingerprint,
}

var fingerprintCommand = page.Command[api.PageRequest]{
	Command: "fingerprint URL...",
	Summary: "Print fingerprints, one a line",
	Help:    "Print each page's fingerprint, which moves when its body, its outlinks or its inlinks do.",
	Example: "percolator fingerprint https://example.com/a https://example.com/b",
	Group:   api.GroupPage,
	Run: func(ctx context.Context, t api.Terminal, q api.PageRequest) error {
		return getFingerprint.Print(ctx, t, fingerprintRequest{string(q.URL)})
	},
}

var getTreeFingerprint = page.One[api.PageRequest, Fingerprinted]{
	Route:   "GET /v1/fingerprint/tree",
	Command: "fingerprint URL... --tree",
	Summary: "Print a digest of the page and all that it reaches",
	Example: "percolator fingerprint --tree https://example.com/docs/",
	Group:   api.GroupPage,
	Answer:  OfTree,
	Text:    printFingerprint,
}
