package documents

import (
	"context"
	"encoding/hex"
	"iter"
	"maps"
	"slices"
	"strconv"

	"example.com/percolator/internal/web/markdown"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// Request asks for an export.
type Request struct {
	Since Cursor `json:"since,omitzero" arg:"CURSOR" doc:"Give only what differs from the export that ended with this cursor."`
}

// Trailer is the last line of an export.
type Trailer struct {
	Cursor Cursor `json:"cursor"`
}

// Document is a record of `export documents`. One that is deleted has only its URL.
type Document struct {
	URL         string            `json:"url"`
	Title       *string           `json:"title,omitzero"`
	Description *string           `json:"description,omitzero"`
	Lang        *string           `json:"lang,omitzero"`
	Fields      map[string]string `json:"fields,omitzero"`
	Markdown    string            `json:"markdown,omitzero"`
	Deleted     bool              `json:"deleted,omitzero"`
}

// Chunk is a record of `export chunks`. One that is deleted has only its ID.
type Chunk struct {
	// ID is a hash of all the rest, so a chunk never changes: it goes, and another comes.
	ID       string   `json:"id"`
	URL      string   `json:"url,omitzero"`
	Headings []string `json:"headings,omitzero"` // from the outermost to its own
	Markdown string   `json:"markdown,omitzero"`
	Deleted  bool     `json:"deleted,omitzero"`
}

func (c Content) document(key string) Document {
	d := Document{URL: key, Title: &c.Title, Description: &c.Description, Lang: &c.Lang, Fields: map[string]string{}, Markdown: markdown.Join(c.Sections)}
	for _, field := range c.Fields {
		d.Fields[field.Name] = field.Value
	}
	return d
}

// hash stands for the page's [Document].
func (c Content) hash() hash {
	if c.Text == "" {
		return hash{}
	}
	return hashOf([]string{c.Title, c.Description, c.Lang, markdown.Join(c.Sections), string(wire.Marshal(&c.Fields))})
}

func (c Content) chunks(key string) iter.Seq2[hash, Chunk] {
	return func(yield func(hash, Chunk) bool) {
		var open []markdown.Section
		copies := map[hash]int{}
		for _, section := range c.Sections {
			open = append(slices.DeleteFunc(open, func(s markdown.Section) bool { return s.Level >= section.Level }), section)
			headings := []string{}
			for _, s := range open {
				if s.Level > 0 {
					headings = append(headings, s.Heading)
				}
			}
			url := markdown.WithFragment(key, section.Fragment)
			for _, piece := range markdown.Split(section.Markdown, c.ChunkSize) {
				id := hashOf(append([]string{url, piece}, headings...))
				copies[id]++
				if copies[id] > 1 {
					id = hashOf([]string{string(id[:]), strconv.Itoa(copies[id])})
				}
				if !yield(id, Chunk{ID: hex.EncodeToString(id[:]), URL: url, Headings: headings, Markdown: piece}) {
					return
				}
			}
		}
	}
}

// ExportDocuments streams the documents in order of key.
func ExportDocuments(ctx context.Context, ix page.Index, q Request, emit func(Document) error) (Trailer, error) {
	return export(ctx, ix, q, emit, func(key string, c Content, net *netChange, send func(Document) bool) {
		switch {
		case net != nil && net.before == c.hash():
		case c.Text == "":
			send(Document{URL: key, Deleted: true})
		default:
			send(c.document(key))
		}
	})
}

// ExportChunks streams the chunks in order of key, and of their place on the page. A page's deletions come first.
func ExportChunks(ctx context.Context, ix page.Index, q Request, emit func(Chunk) error) (Trailer, error) {
	return export(ctx, ix, q, emit, func(key string, c Content, net *netChange, send func(Chunk) bool) {
		for _, id := range net.removed() {
			send(Chunk{ID: id, Deleted: true})
		}
		for id, chunk := range c.chunks(key) {
			if net == nil || net.chunks[id] {
				send(chunk)
			}
		}
	})
}

func (n *netChange) removed() (ids []string) {
	if n == nil {
		return nil
	}
	for id, added := range n.chunks {
		if !added {
			ids = append(ids, hex.EncodeToString(id[:]))
		}
	}
	slices.Sort(ids)
	return ids
}

// export calls records for every document, with no change, or else for each page that has changed since the cursor.
func export[R any](ctx context.Context, ix page.Index, q Request, emit func(R) error, records func(string, Content, *netChange, func(R) bool)) (t Trailer, err error) {
	if err := CatchUp(ctx, ix); err != nil {
		return t, err
	}
	err = ix.DB().View(ctx, func(s *percolator.Snapshot) error {
		t.Cursor = End(s)
		s.Fail(checkCursor(s, q.Since))
		s.Fail(ix.DB().Sync(ctx)) // no crash may take back what has been exported
		send := page.Emitter(s, emit)
		if q.Since == 0 {
			for key, c := range Stored.Scan(s, percolator.Table(Stored.Table)) {
				records(key, c, nil, send)
			}
			return nil
		}
		changes := changesSince(s, q.Since)
		for keys := range slices.Chunk(slices.Sorted(maps.Keys(changes)), batchPages) {
			s.PrefetchRows(keys, Stored.Column)
			for _, key := range keys {
				records(key, Stored.Get(s, key), new(changes[key]), send)
			}
		}
		return nil
	})
	return t, err
}
