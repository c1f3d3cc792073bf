// Package documents keeps each indexable page as Markdown, whole and in chunks,
// and exports them, or only what has changed since a cursor.
//
// The crawl does no more than mark a page as outdated. Converting it is left to
// [CatchUp], which every query calls, so a slow PDF holds up no crawl. It stores
// documents and their entries in the log together, so any snapshot of the
// documents is exactly that of one cursor.
package documents

import (
	"errors"
	"fmt"
	"strconv"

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
		Changed: func(tx *percolator.Tx, p *page.Page, _, _ revision) { tx.Set(outdated.At(p.Node), nil) },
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
	// outdated marks the pages to convert again.
	outdated = percolator.Column{Table: "documents stale"}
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

func erase(tx *percolator.Tx, key string) { store(tx, &conversion{key: key}) }

// verify converts again each page that is not outdated.
func verify(c *page.Check) {
	expect := func(key string, want Content) {
		if c.Get(outdated.At(key)) == nil {
			c.CompareBytes(Stored.At(key), digestOf(c.Get(Stored.At(key))), digestOf(Stored.Encode(want)))
		}
	}
	for p := range c.Pages() {
		if !page.IsPage(p.Node) || !p.Indexable() || c.Get(outdated.At(p.Node)) != nil {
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
