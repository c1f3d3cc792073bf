package server

import (
	"github.com/google/uuid"

	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

// MaxSearch is the most pages in one answer to [Search].
const MaxSearch = 1000

// The requests.
type (
	// IngestRequest is a list of seeds, with the flags of their sites.
	IngestRequest struct {
		observers.Settings
		Seeds api.Upload `json:"-"`
	}

	// PreviewRequest is a seed that may be ingested, with the flags of its site.
	PreviewRequest struct {
		api.PageRequest
		observers.Settings
	}

	// StopRequest names a site.
	StopRequest struct {
		Site api.URL `json:"site" arg:"URL" doc:"A seed, or any URL in the site."`
	}

	// BodyRequest asks for what is stored of a page.
	BodyRequest struct {
		api.PageRequest
		Text bool `json:"text,omitzero" doc:"The visible text, in UTF-8, in place of the body."`
	}

	// SearchRequest selects one batch of pages.
	SearchRequest struct {
		Text  string     `json:"q,omitzero" arg:"TEXT" doc:"The start of a key if it has a scheme, and otherwise any part of one, in either case."`
		State page.State `json:"state,omitzero" enum:"pending,ok,redirect,broken,unverified,blocked,skipped,external,orphan" doc:"Only pages in this state."`
		After string     `json:"after,omitzero" flag:"-" doc:"The last key of the previous batch."`
		Limit int        `json:"limit,omitzero" flag:"-" doc:"The most pages, up to 1000. Default 100."`
		All   bool       `json:"all,omitzero" flag:"-" doc:"Every match, with no limit."`
	}

	// RefreshRequest names pages or a site, or neither for everything.
	RefreshRequest struct {
		URLs []api.URL `json:"urls,omitempty" arg:"URL"`
		api.SiteRequest
		Force  bool `json:"force,omitzero" doc:"Download each page, whatever its ETag and date say."`
		Accept bool `json:"accept,omitzero" doc:"Take what a held site answers now, with the loss of its pages."`
	}

	// ForgetRequest names seeds, or asks for the orphans to go.
	ForgetRequest struct {
		URLs         []api.URL `json:"urls,omitempty" arg:"URL"`
		Orphans      bool      `json:"orphans,omitzero" doc:"Delete all that is stored of the orphans and the excluded pages."`
		KeepExcluded bool      `json:"keep_excluded,omitzero" doc:"With orphans, keep what is stored of the excluded pages."`
		api.SiteRequest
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

// The answers that the index has no type for.
type (
	// Retried counts the rows that were parked.
	Retried struct {
		Rows int `json:"rows"`
	}

	// OrphanCount counts the orphans.
	OrphanCount struct {
		Orphans int `json:"orphans"`
	}

	// Build describes a binary.
	Build struct {
		Version string `json:"version"`
	}
)
