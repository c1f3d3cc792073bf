// Package fingerprint gives each page a hash that moves when its body, its outlinks or its inlinks do.
package fingerprint

import (
	"context"
	"crypto/sha256"

	"example.com/percolator/internal/web/digest"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/links"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Feature is the fingerprints.
var Feature = &page.Feature{
	Name:        "fingerprint",
	Doc:         "Folds the links that a page gains and loses into its fingerprint.",
	Needs:       []*page.Feature{links.Feature},
	OnInlinks:   fold,
	InlinkReads: []percolator.Column{inlinks.Column},
	Describe:    describe,
	RecordReads: []percolator.Column{inlinks.Column},
	Operations:  operations,
	Tables:      []string{inlinks.Table},
	Verify:      verify,
}

// inlinks is the part of a fingerprint that other pages decide; the rest is in the
// page's summary. Links arrive in no order, so it is rewritten at random, and the
// less of it there is the more stays in the cache.
var inlinks = percolator.ColumnOf[page.KeySet]("fingerprints", "")

// fold reads only the links that came and went, so a link to a hub costs the same as any other.
func fold(tx *percolator.Tx, key string, added, removed []page.Link) {
	if len(added)+len(removed) == 0 {
		return
	}
	set := inlinks.Get(tx, key)
	for _, link := range added {
		set.Add(link.From)
	}
	for _, link := range removed {
		set.Remove(link.From)
	}
	inlinks.Put(tx, key, set)
}

func combine(s *page.Summary, in page.KeySet) page.Hash {
	return digest.Fingerprint(s.Content, s.Outlinks.Digest, in.Digest)
}

func describe(s *percolator.Snapshot, p *page.Page, record *page.Record) {
	in := inlinks.Get(s, p.Node)
	record.Fingerprint, record.Inlinks = combine(&p.Summary, in).String(), in.Count
}

// Fingerprinted is a key with its fingerprint.
type Fingerprinted struct {
	URL         string `json:"url"`
	Fingerprint string `json:"fingerprint"`
}

// Of returns a page's fingerprint.
func Of(ctx context.Context, ix page.Index, url string) (f Fingerprinted, err error) {
	err = ix.ViewPage(ctx, url, func(s *percolator.Snapshot, key string) error {
		s.Prefetch(page.Summaries.At(key), inlinks.At(key))
		f = Fingerprinted{key, combine(new(page.Summaries.Get(s, key)), inlinks.Get(s, key)).String()}
		return nil
	})
	return f, err
}

// OfTree returns the digest of the key and content of a page and of all that it reaches.
func OfTree(ctx context.Context, ix page.Index, q api.PageRequest) (f Fingerprinted, err error) {
	err = ix.ViewPage(ctx, string(q.URL), func(s *percolator.Snapshot, key string) error {
		var sum digest.Digest
		for r := range links.Walk(s, key) {
			member := r.URL + "\n"
			if content := page.Summaries.Get(s, r.URL).Content; !content.IsZero() {
				member += content.String()
			}
			sum.Add(sha256.Sum256([]byte(member)))
		}
		f = Fingerprinted{key, sum.String()}
		return nil
	})
	return f, err
}

func verify(c *page.Check) {
	want := map[string]page.KeySet{}
	for link := range c.Links() {
		set := want[link.To]
		set.Add(link.From)
		want[link.To] = set
	}
	for key, set := range want {
		page.Expect(c, inlinks, key, set)
	}
}
