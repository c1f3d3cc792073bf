package documents

import (
	"context"
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"example.com/percolator/internal/web/pdf"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Bounds on the pages that share a transaction.
const (
	batchPages = 128
	batchBytes = 8 << 20
)

// converting lets one batch at a time have the processors, so that callers who come together do not repeat each other's work.
var converting = semaphore.NewWeighted(1)

// CatchUp converts the pages that have changed, or all of them the first time.
func CatchUp(ctx context.Context, ix page.Index) error {
	if err := ix.Start(ctx, name); err != nil {
		return err
	}
	progress := page.NewProgress(ix, "converting pages to Markdown")
	// One pass in order of key ends even while a crawl keeps marking pages.
	for after := ""; ; {
		keys, err := convertBatch(ctx, ix, after)
		if err != nil || len(keys) == 0 {
			return err
		}
		after = keys[len(keys)-1]
		progress(len(keys))
	}
}

// conversion is a page on its way to the store.
type conversion struct {
	key     string
	source  *page.Document // nil for a page that has no document
	content Content
}

func convertBatch(ctx context.Context, ix page.Index, after string) (keys []string, err error) {
	if err := converting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer converting.Release(1)
	done := map[string]*conversion{} // kept, in case the transaction has to start over
	err = ix.DB().UpdateNoSync(ctx, func(tx *percolator.Tx) error {
		keys = page.Rows(tx, percolator.Table(outdated.Table).After(after), batchPages)
		tx.PrefetchRows(keys, page.Pages.Column, page.Summaries.Column, page.Responses.Column, Stored.Column)
		var batch []*conversion
		var workers errgroup.Group
		workers.SetLimit(runtime.GOMAXPROCS(0))
		for size := 0; len(batch) < len(keys) && size < batchBytes; {
			c := &conversion{key: keys[len(batch)]}
			c.source = take(tx, ix, c.key)
			if c.source != nil {
				size += len(c.source.Body)
			}
			if old := done[c.key]; old != nil && old.isOf(c.source) {
				c = old
			} else {
				workers.Go(func() error { return c.run(ctx, ix) })
			}
			batch, done[c.key] = append(batch, c), c
		}
		keys = keys[:len(batch)]
		if err := workers.Wait(); err != nil {
			clear(done)
			return err
		}
		store(tx, batch...)
		return nil
	})
	return keys, err
}

// take returns what a page's document is made from. The page stays outdated if the
// crawl has yet to read that, since its state may then never show the change.
func take(tx *percolator.Tx, ix page.Index, key string) *page.Document {
	p := page.Read(tx, key)
	if !p.Indexable() {
		tx.Delete(outdated.At(key))
		return nil
	}
	d := ix.Document(tx.Snapshot, key)
	if d != nil && d.Response.Source() == p.Summary.Source && d.Reading == p.Summary.Reading {
		tx.Delete(outdated.At(key))
	} else {
		tx.Lock(outdated.At(key)) // so that its text cannot land after it has been erased
	}
	return d
}

func (c *conversion) isOf(d *page.Document) bool {
	return c.source != nil && d != nil && c.source.Response.Source() == d.Response.Source() && c.source.Reading == d.Reading
}

func (c *conversion) run(ctx context.Context, ix page.Index) (err error) {
	if c.source == nil || c.source.NoIndex {
		return nil
	}
	c.content, err = convert(ctx, ix, c.source)
	if errors.Is(err, pdf.ErrUnreadable) {
		ix.Log().Warn("a page gives no document", "url", c.key, "reason", err)
		return nil
	}
	return err
}

// store puts documents into effect, and logs how they differ from those before.
func store(tx *percolator.Tx, batch ...*conversion) {
	log := logWriter{tx: tx}
	for _, c := range batch {
		old := Stored.Get(tx, c.key)
		if Stored.Replace(tx, c.key, old, c.content) {
			log.write(c.key, changeBetween(old, c.content))
		}
	}
}
