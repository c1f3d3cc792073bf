package check

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"example.com/percolator/observers/audit"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// places has the lines that the last run showed, since finding one means parsing its page.
var places = percolator.ColumnOf[[]place]("folder", "places")

type place struct {
	Finding      uint64 // a hash of it, and of its page's response
	Line, Column int
}

// locate gives findings their lines, and their URLs as they are shown.
func (ix *index) locate(ctx context.Context, findings []*audit.Finding) error {
	known := map[uint64]place{}
	err := ix.DB().View(ctx, func(s *percolator.Snapshot) error {
		for _, p := range places.Get(s, "") {
			known[p.Finding] = p
		}
		return nil
	})
	if err != nil {
		return err
	}
	const share = 64
	found := make([]place, len(findings))
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, some := range slices.Collect(slices.Chunk(findings, share)) {
		group.Go(func() error {
			return ix.DB().View(running, func(s *percolator.Snapshot) error {
				locator := audit.NewLocator(ix.Index, s)
				for j, f := range some {
					found[i*share+j] = locateOne(s, locator, known, f)
				}
				return running.Err()
			})
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ix.DB().UpdateNoSync(ctx, func(tx *percolator.Tx) error {
		places.Put(tx, "", found)
		return nil
	})
}

func locateOne(s *percolator.Snapshot, locator *audit.Locator, known map[uint64]place, f *audit.Finding) place {
	hash := xxhash.Sum64String(fmt.Sprint(identityOf(f), page.Summaries.Get(s, f.URL).Source))
	p, isKnown := known[hash]
	if isKnown {
		f.Line, f.Column = page.UnlessZero(p.Line), page.UnlessZero(p.Column)
	} else {
		locator.Locate(f)
	}
	p.Finding = hash
	if f.Line != nil {
		p.Line, p.Column = *f.Line, *f.Column
	}
	f.URL = shown(f.URL)
	if f.Target != nil {
		f.Target = new(shown(*f.Target))
	}
	return p
}
