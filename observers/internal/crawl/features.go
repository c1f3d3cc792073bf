package crawl

import (
	"context"
	"slices"
	"time"

	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// registry has a row for each feature whose hooks run.
var registry = percolator.ColumnOf[registration]("features", "")

type registration struct {
	Version int
	Ready   bool // its backfill has been seen to end
}

// IsActive reports whether a feature's hooks run.
func IsActive(r percolator.Reader, f *page.Feature) bool {
	return !f.OnFirstUse || r.Get(registry.At(f.Name)) != nil
}

// featureSet has a byte for each of the crawler's features: 1 if it is in the set.
type featureSet string

func (s featureSet) has(i int) bool { return s[i] == 1 }

func (c *Crawler) activeFeatures(r percolator.Reader) featureSet {
	set := make([]byte, len(c.Features))
	for i, f := range c.Features {
		if f.Extract == nil || IsActive(r, f) {
			set[i] = 1
		}
	}
	return featureSet(set)
}

// Register starts the features that are new or changed, but for those that wait
// for their first use. A feature that is left out is struck off, since it misses
// changes from now on.
func (c *Crawler) Register(ctx context.Context) error {
	var due []*page.Feature
	err := c.DB.UpdateNoSync(ctx, func(tx *percolator.Tx) error {
		known := map[string]registration{}
		for name, r := range registry.Scan(tx, percolator.Table(registry.Table)) {
			known[name] = r
			if !slices.ContainsFunc(c.Features, func(f *page.Feature) bool { return f.Name == name }) {
				registry.Delete(tx, name)
			}
		}
		due = slices.DeleteFunc(slices.Clone(c.Features), func(f *page.Feature) bool {
			return f.OnFirstUse || known[f.Name] == registration{f.Version, true}
		})
		if isEmpty(tx, page.Table) {
			for _, f := range due {
				registry.Set(tx, f.Name, registration{f.Version, true})
			}
			due = nil
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.Start(ctx, due...)
}

func isEmpty(r percolator.Reader, table string) bool {
	for range r.Scan(percolator.Table(table)) {
		return false
	}
	return true
}

// Start returns once features have been run on every stored page. Progress is
// stored, so it resumes after a crash.
//
// A run of extract or state that began before a feature was registered does not
// call its hooks. But the sweep comes later, finds that run's row, and has it run again.
func (c *Crawler) Start(ctx context.Context, features ...*page.Feature) error {
	var tags []percolator.Tag
	var waiting []*page.Feature
	for _, f := range features {
		tag, ready := jobs.TagOf("feature", f.Name), false
		err := c.DB.UpdateNoSync(percolator.WithTags(ctx, tag), func(tx *percolator.Tx) error {
			r, registered := registry.Find(tx, f.Name)
			ready = r == registration{f.Version, true}
			if !registered || r.Version != f.Version {
				registry.Set(tx, f.Name, registration{Version: f.Version})
				startBackfill(tx, f)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if !ready {
			tags, waiting = append(tags, tag), append(waiting, f)
		}
	}
	if waiting == nil {
		return nil
	}
	if err := c.CatchUp(ctx, "the feature "+waiting[0].Name, tags...); err != nil {
		return err
	}
	return c.DB.UpdateNoSync(ctx, func(tx *percolator.Tx) error {
		for _, f := range waiting {
			registry.Set(tx, f.Name, registration{f.Version, true})
		}
		return nil
	})
}

func startBackfill(tx *percolator.Tx, f *page.Feature) {
	switch {
	case f.Extract != nil:
		sweep{table: page.Table, observer: extractName}.start(tx)
		// Its own rows lead to the pages that were erased while it was away.
		sweep{table: f.Extract.Target().Table, observer: extractName}.start(tx)
	case f.Track != nil:
		sweep{table: page.Table, observer: stateName}.start(tx)
	}
}

// CatchUp does the work that has some tags, without fetching, and logs its progress if that takes long.
func (c *Crawler) CatchUp(ctx context.Context, purpose string, tags ...percolator.Tag) error {
	done := make(chan error, 1)
	go func() { done <- c.DB.CatchUp(ctx, tags...) }()
	before := c.rowsDone(ctx)
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(2 * time.Second):
			c.Log.Info("going over the stored pages for "+purpose, "pages", c.rowsDone(ctx)-before)
		}
	}
}

func (c *Crawler) rowsDone(ctx context.Context) (rows uint64) {
	stats, _ := c.DB.Stats(ctx) // the work itself reports a failing store
	for _, o := range stats.Observers {
		if o.Name == extractName || o.Name == stateName {
			rows += o.Runs
		}
	}
	return rows
}
