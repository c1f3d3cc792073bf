package observers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/percolator/observers/internal/crawl"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// ErrUnsettled means that observers have work left, so derived values may rightly be behind.
var ErrUnsettled = errors.New("the index has not settled")

// How often, and how long apart, Verify looks for a moment at which the index has settled.
// Together they outlast the patience of the observers that wait for a crawl.
const (
	verifyTries = 100
	verifyPause = 50 * time.Millisecond
)

// Verify recomputes every derived value from the stored bodies, responses and
// seeds, in one snapshot, and streams the differences. It fails with
// [ErrUnsettled] if work that waits on no network is pending and stays so.
func (ix *Index) Verify(ctx context.Context, emit func(page.Difference) error) error {
	for try := 1; ; try++ {
		var busy string
		err := ix.db.View(ctx, func(s *percolator.Snapshot) error {
			busy = firstBusy(s, ix.observers)
			if busy == "" {
				ix.Check(s, emit)
			}
			return nil
		})
		if err != nil || busy == "" {
			return err
		}
		if try == verifyTries {
			return fmt.Errorf("%w: the %s observer has work left", ErrUnsettled, busy)
		}
		select {
		case <-time.After(verifyPause):
		case <-ctx.Done():
		}
	}
}

func firstBusy(s *percolator.Snapshot, observers []percolator.Observer) string {
	for _, o := range observers {
		if o.Perform == nil && s.HasWork(o.Name) {
			return o.Name
		}
		if busy := firstBusy(s, o.With); busy != "" {
			return busy
		}
	}
	return ""
}

// Check is [Index.Verify] on a snapshot that is known to have settled.
func (ix *Index) Check(s *percolator.Snapshot, emit func(page.Difference) error) {
	check := page.NewCheck(ix, s, emit)
	ix.crawler.Verify(check)
	for _, f := range ix.features {
		if f.Verify != nil && crawl.IsActive(s, f) {
			f.Verify(check)
		}
		check.CompareTables(f.Tables...)
	}
}
