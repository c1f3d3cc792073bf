// Package documents keeps each indexable page as Markdown, whole and in chunks,
// and exports them, or only what has changed since a cursor.
//
// The crawl does no more than mark a page as stale. Converting it is left to
// [CatchUp], which every query calls, so a slow PDF holds up no crawl. It stores
// documents and their entries in the log together, so any snapshot of the
// documents is exactly that of one cursor.
package documents

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/internal/web/markdown"
	"example.com/percolator/internal/web/pdf"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

const name = "documents"

// version is raised when pages convert, or are cut into chunks, differently.
const version = 1

// Feature is the documents.
var Feature = &page.Feature{
	Name:       name,
	Doc:        "Keeps each indexable page as Markdown, with a log of changes.",
	Version:    version,
	OnFirstUse: true,
	Flags:      []page.Flag{chunkSizeFlag},
	Track: page.Track[revision]{
		Of:      revisionOf,
		Changed: func(tx *percolator.Tx, p *page.Page, _, _ revision) { tx.Set(stale.At(p.Node), nil) },
	},
	Text:       pdfText,
	Operations: operations,
	Erase:      erase,
	Verify:     verify,
}

// Tables whose rows are keys.
var (
	// Stored has a page's document, if it is indexable and has text.
	Stored = percolator.ColumnOf[Content]("documents", "")
	stale  = percolator.Column{Table: "documents stale"}
)

// Content is a page's document.
type Content struct {
	Title, Description, Lang string
	Fields                   []htmldoc.Field
	Sections                 []markdown.Section
	Text                     string   // with no markup, and a line for each block
	Terms                    []string // what it defines
	ChunkSize                int
	Chunks                   []hash // their ids
}

// revision differs whenever a page's document may. It is zero for a page that has none.
type revision struct {
	Source, Reading uint64
	Version         int
}

func revisionOf(p *page.Page) revision {
	if !p.Indexable() {
		return revision{}
	}
	return revision{p.Summary.Source, p.Summary.Reading, version}
}

const (
	defaultChunkSize = 4000
	minChunkSize     = 100
)

// The size belongs to the site and not to an export, so that a cursor always stands for one set of chunks.
var chunkSizeFlag = page.Flag{
	Param: api.Param{Name: "chunk-size", Arg: "BYTES", Help: "The most Markdown in one chunk of 'export chunks'. Default: 4000."},
	Check: func(value string) error {
		if n, err := strconv.Atoi(value); err != nil || n < minChunkSize {
			return fmt.Errorf("%q is not a number of bytes, %d or more", value, minChunkSize)
		}
		return nil
	},
}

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
		keys = page.Rows(tx, percolator.Table(stale.Table).After(after), batchPages)
		tx.PrefetchRows(keys, page.Pages.Column, page.Summaries.Column, page.Responses.Column, Stored.Column)
		var batch []*conversion
		var workers errgroup.Group
		workers.SetLimit(runtime.GOMAXPROCS(0))
		for size := 0; len(batch) < len(keys) && size < batchBytes; {
			c := &conversion{key: keys[len(batch)]}
			if c.source = take(tx, ix, c.key); c.source != nil {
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

// take returns what a page's document is made from. The page stays stale if the
// crawl has yet to read that, since its state may then never show the change.
func take(tx *percolator.Tx, ix page.Index, key string) *page.Document {
	p := page.Read(tx, key)
	if !p.Indexable() {
		tx.Delete(stale.At(key))
		return nil
	}
	d := ix.Document(tx.Snapshot, key)
	if d != nil && d.Response.Source() == p.Summary.Source && d.Reading == p.Summary.Reading {
		tx.Delete(stale.At(key))
	} else {
		tx.Lock(stale.At(key)) // so that its text cannot land after it has been erased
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

func erase(tx *percolator.Tx, key string) { store(tx, &conversion{key: key}) }

// verify converts again each page that is not stale.
func verify(c *page.Check) {
	expect := func(key string, want Content) {
		if c.Get(stale.At(key)) == nil {
			c.CompareBytes(Stored.At(key), digestOf(c.Get(Stored.At(key))), digestOf(Stored.Encode(want)))
		}
	}
	for p := range c.Pages() {
		if !page.IsPage(p.Node) || !p.Indexable() || c.Get(stale.At(p.Node)) != nil {
			continue
		}
		if d := c.Index.Document(c.Snapshot, p.Node); d != nil {
			want, err := convert(c.Context(), c.Index, d)
			if !errors.Is(err, pdf.ErrUnreadable) {
				c.Fail(err)
			}
			expect(p.Node, want)
		}
	}
	for cell := range c.Scan(percolator.Table(Stored.Table)) {
		if !page.Read(c, cell.Row).Indexable() {
			expect(cell.Row, Content{})
		}
	}
}
