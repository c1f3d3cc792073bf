package server

import (
	"github.com/google/uuid"

	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
)

// MaxSearch is the most pages in one answer to [Search].
const MaxSearch = 1000

// The requests.
type (
	// IngestRequest is a list of seeds, with the flags of their sites.
	IngestRequest struct {
		SiteFlags
		FeatureFlags api.Values `json:"-"`
		Seeds        api.Upload `json:"-"`
	}

	// SiteFlags are [observers.Settings] with their help.
	SiteFlags struct {
		Scope         *observers.Scope `json:"scope,omitempty" enum:"dir,host,domain" doc:"How far the site reaches (default host)."`
		Include       *[]string        `json:"include,omitempty" arg:"REGEXP" doc:"Fetch only keys that match; repeat for several, '' to clear."`
		Exclude       *[]string        `json:"exclude,omitempty" arg:"REGEXP" doc:"Skip keys that match; repeat for several, '' to clear."`
		MaxDepth      *int             `json:"max_depth,omitempty" arg:"N" doc:"Follow at most N links from a seed; -1 for the default limits."`
		MaxPages      *int             `json:"max_pages,omitempty" arg:"N" doc:"Fetch at most N pages; 0 for no limit."`
		IgnoreRobots  *bool            `json:"ignore_robots,omitempty" doc:"Ignore robots.txt, for a site of your own."`
		Sitemaps      *bool            `json:"sitemaps,omitempty" doc:"Also read the sitemaps that robots.txt names."`
		CheckExternal *bool            `json:"check_external,omitempty" doc:"Check that links to other sites work, without crawling them."`
		CheckAssets   *bool            `json:"check_assets,omitempty" doc:"Check that images, scripts and style sheets exist."`
	}

	// BodyRequest asks for what is stored of a page.
	BodyRequest struct {
		api.PageRequest
		Text bool `json:"text,omitzero" doc:"The visible text, in UTF-8, in place of the body."`
	}

	// SearchRequest selects one batch of pages.
	SearchRequest struct {
		Text  string          `json:"q,omitzero" arg:"TEXT" doc:"The start of a key if it has a scheme, and otherwise any part of one."`
		State observers.State `json:"state,omitzero" enum:"pending,ok,redirect,broken,unverified,blocked,skipped,external,orphan" doc:"Only pages in this state."`
		After string          `json:"after,omitzero" flag:"-" doc:"The last key of the previous batch."`
		Limit int             `json:"limit,omitzero" flag:"-" doc:"The most pages, up to 1000. Default 100."`
	}

	// RefreshRequest names pages or a site, or neither for everything.
	RefreshRequest struct {
		URLs []api.URL `json:"urls,omitempty" arg:"URL"`
		api.SiteRequest
	}

	// ForgetRequest names seeds, or asks for the orphans to go.
	ForgetRequest struct {
		URLs    []api.URL `json:"urls,omitempty" arg:"URL"`
		Orphans bool      `json:"orphans,omitzero" doc:"Delete the orphans with their stored bodies."`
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

	// Build describes a binary.
	Build struct {
		Version string `json:"version"`
	}
)
