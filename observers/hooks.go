package observers

import (
	"context"
	"fmt"
	"net/http"

	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// afterJob gives the features their turn once a job has settled.
func (ix *Index) afterJob(ctx context.Context, j jobs.Record) error {
	settled := page.Settled{Job: j.ID, Sites: j.Sites, Daemon: ix.serving.Load()}
	for _, f := range ix.features {
		if f.AfterJob == nil {
			continue
		}
		if err := f.AfterJob(ctx, ix, settled); err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	return nil
}

// notices returns what the features have to say about some sites, and about the index as a whole.
func (ix *Index) notices(s *percolator.Snapshot, about []page.Site) []page.Notice {
	all := []page.Notice{}
	for _, f := range ix.features {
		if f.Notices != nil {
			all = append(all, f.Notices(s, about)...)
		}
	}
	return all
}

// Reread implements [page.Parser].
func (ix *Index) Reread(r percolator.Reader, key string, response page.Response, body []byte) (page.Summary, *page.Document) {
	return ix.crawler.Reread(r, key, response, body)
}

// Reschedule implements [page.Index].
func (ix *Index) Reschedule(ctx context.Context, within percolator.Range) error {
	return ix.crawler.Reschedule(ctx, within)
}

// Post implements [page.Index].
func (ix *Index) Post(ctx context.Context, key string, header http.Header, body []byte) (status int, err error) {
	return ix.poster.Post(ctx, key, header, body)
}
