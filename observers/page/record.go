package page

import (
	"fmt"
	"time"
)

// Record is what users are shown of a page. A nil field is null.
type Record struct {
	URL         string     `json:"url"`
	State       State      `json:"state"`
	Reason      string     `json:"reason"`
	Status      *int       `json:"status"`
	Depth       *int       `json:"depth"`
	Title       string     `json:"title"`
	Content     *string    `json:"content"`
	Text        *string    `json:"text"`
	Simhash     *string    `json:"simhash"`
	Fingerprint string     `json:"fingerprint"`
	Inlinks     int        `json:"inlinks"`
	Outlinks    int        `json:"outlinks"`
	FetchedAt   *time.Time `json:"fetched_at"`
	ChangedAt   *time.Time `json:"changed_at"`

	Stale       bool              `json:"stale"`
	Description string            `json:"description"`
	H1          string            `json:"h1"`
	Canonical   *string           `json:"canonical"`
	Indexable   bool              `json:"indexable"`
	Lang        string            `json:"lang"`
	Hreflang    map[string]string `json:"hreflang"` // URLs by language
	ContentType *string           `json:"content_type"`
	Bytes       *int              `json:"bytes"`
	Words       *int              `json:"words"`
	ResponseMS  *int64            `json:"response_ms"`
	InSitemap   bool              `json:"in_sitemap"`
	Fields      map[string]string `json:"fields"` // values by the names that --field gave them
}

// NewRecord returns the crawl's own part of a page's record.
func NewRecord(p *Page, v Visit) Record {
	s := &p.Summary
	r := Record{
		URL: p.Node, State: p.State, Reason: p.Reason, Status: UnlessZero(p.Status), Title: s.Title,
		Content: Hex(s.Content), Text: Hex(s.Text), Outlinks: s.Outlinks.Count,
		FetchedAt: UnlessZero(v.FetchedAt), ChangedAt: UnlessZero(v.ChangedAt),
		Stale: p.Stale, Description: s.Description, H1: s.H1, Canonical: UnlessZero(s.Canonical), Indexable: p.Indexable(), Lang: s.Lang,
		Hreflang: map[string]string{}, ContentType: UnlessZero(s.ContentType), InSitemap: p.InSitemap, Fields: map[string]string{},
	}
	switch {
	case p.State == "":
		r.State, r.Reason = Pending, "not fetched yet"
	case p.Depth != NoDepth:
		r.Depth = new(p.Depth)
	}
	if r.Content != nil {
		r.Bytes = new(s.Bytes)
	}
	if r.Text != nil {
		r.Simhash, r.Words = new(fmt.Sprintf("%016x", s.Simhash)), new(s.Words)
	}
	if s.Status != 0 && v.Elapsed > 0 {
		r.ResponseMS = new(v.Elapsed.Milliseconds())
	}
	for _, alternate := range s.Hreflang {
		r.Hreflang[alternate.Lang] = alternate.URL
	}
	for _, field := range s.Fields {
		r.Fields[field.Name] = field.Value
	}
	return r
}

// UnlessZero returns a pointer to v, or nil for the zero value.
func UnlessZero[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return &v
}

// Hex returns a hash in hex, or nil for none.
func Hex(h Hash) *string {
	if h.IsZero() {
		return nil
	}
	return new(h.String())
}
