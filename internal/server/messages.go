package server

import (
	"github.com/google/uuid"

	"example.com/percolator/observers"
	"example.com/percolator/percolator/feed"
)

// MaxSearch is the most pages in one answer to [Search].
const MaxSearch = 1000

// The requests. A doc tag is the field's description in the OpenAPI file.
type (
	// None is the request of an operation that takes nothing.
	None struct{}

	// PageRequest names a page.
	PageRequest struct {
		URL Key `json:"url" doc:"The page's URL."`
	}

	// FingerprintRequest names a page by a URL that is parsed only if it is not a key.
	FingerprintRequest struct {
		URL string `json:"url" doc:"The page's URL."`
	}

	// SiteRequest selects one site, or all.
	SiteRequest struct {
		Site Key `json:"site,omitzero" doc:"Any URL in a site. Default: all sites."`
	}

	// BodyRequest asks for what is stored of a page.
	BodyRequest struct {
		PageRequest
		Text bool `json:"text,omitzero" doc:"The visible text, in UTF-8, in place of the body."`
	}

	// MapRequest asks for the link tree of a page.
	MapRequest struct {
		PageRequest
		Secondary bool `json:"secondary,omitzero" doc:"Give every record its secondary links, not only the first."`
	}

	// PathRequest names the ends of a path.
	PathRequest struct {
		From Key `json:"from,omitzero" doc:"Where the path starts. Default: the nearest seed."`
		To   Key `json:"to" doc:"Where it ends."`
	}

	// SearchRequest selects one batch of pages.
	SearchRequest struct {
		Text  string          `json:"q,omitzero" doc:"The start of a key if it has a scheme, and otherwise any part of one."`
		State observers.State `json:"state,omitzero" doc:"Only pages in this state."`
		After string          `json:"after,omitzero" doc:"The last key of the previous batch."`
		Limit int             `json:"limit,omitzero" doc:"The most pages, up to 1000. Default 100."`
	}

	// ChangesRequest selects records of the feed.
	ChangesRequest struct {
		SiteRequest
		Since  *feed.Cursor `json:"since,omitzero" doc:"The cursor of the last record that was read. Default: from the oldest."`
		Follow bool         `json:"follow,omitzero" doc:"Stay open, and send each new record as it comes."`
	}

	// RefreshRequest names pages or a site, or neither for everything.
	RefreshRequest struct {
		URLs []Key `json:"urls,omitempty"`
		SiteRequest
	}

	// ForgetRequest names seeds, or asks for the orphans to go.
	ForgetRequest struct {
		URLs    []Key `json:"urls,omitempty"`
		Orphans bool  `json:"orphans,omitzero"`
	}

	// WaitRequest names a job, or none for all.
	WaitRequest struct {
		Job uuid.UUID `json:"job,omitzero" doc:"The job's id. Default: every job."`
	}

	// InspectRequest names a row.
	InspectRequest struct {
		Table string `json:"table" doc:"The table, such as pages."`
		Row   string `json:"row,omitzero" doc:"The row. One that is not text is written as a quoted Go string."`
	}
)

func (q ChangesRequest) finite() (ChangesRequest, bool) {
	return ChangesRequest{SiteRequest: q.SiteRequest, Since: q.Since}, q.Follow
}

// The answers that the index has no type for.
type (
	// Fingerprinted is a key with its fingerprint.
	Fingerprinted struct {
		URL         string `json:"url"`
		Fingerprint string `json:"fingerprint"`
	}

	// Step is one page on a path.
	Step struct {
		URL      string `json:"url"`
		Distance int    `json:"distance"`
	}

	// Retried counts the rows that were parked.
	Retried struct {
		Rows int `json:"rows"`
	}

	// Build describes a binary.
	Build struct {
		Version string `json:"version"`
	}
)
