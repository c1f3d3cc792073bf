// Package search is full-text search of the documents.
//
// Its index is in files and not in the store. It follows the documents' log by a
// cursor, catches up before it answers, and is built again whenever it is missing,
// damaged or from another store.
package search

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/documents"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

const name = "search"

// Feature is the search index.
var Feature = &page.Feature{
	Name:       name,
	Doc:        "Keeps a full-text index of the documents and of the links to them.",
	Needs:      []*page.Feature{documents.Feature},
	OnFirstUse: true,
	OnInlinks:  func(tx *percolator.Tx, key string, _, _ []page.Link) { tx.Set(relinked.At(key), nil) },
	Serve:      keepCurrent,
	Operations: []page.Operation{searchText},
	Erase:      erase,
	AfterErase: discardIfOutdated,
	Verify:     verify,
}

// Request is a search.
type Request struct {
	Text string `json:"text" arg:"QUERY" doc:"Search the documents' text for these words. Put a phrase in quotation marks."`
	api.SiteRequest
	Limit int `json:"limit,omitzero" arg:"N" doc:"How many matches to give, at most 1000. Default: 10."`
}

const (
	defaultLimit = 10
	maxLimit     = 1000
)

// Match is a document that a search found.
type Match struct {
	URL     string  `json:"url"`
	Title   string  `json:"title"`
	Snippet string  `json:"snippet"` // plain text
	Score   float64 `json:"score"`
}

var searchText = page.List[Request, Match]{
	Route:   "GET /v1/search/text",
	Command: "search --text QUERY [--site URL] [--limit N]",
	Summary: "List the documents that match a query best",
	Example: `percolator search --text 'checkpoint "write-ahead log"'`,
	Group:   api.GroupPage,
	Answer:  Search,
	Text: func(p api.Printer, m Match) {
		p.Line("%s  %s", m.URL, api.Inline(m.Title))
		p.Line("    %s", api.Inline(m.Snippet))
	},
}

// Search streams the best matches, best first.
func Search(ctx context.Context, ix page.Index, request Request, emit func(Match) error) error {
	q, err := parseQuery(request.Text)
	if err != nil {
		return err
	}
	if request.Limit < 0 || request.Limit > maxLimit {
		return fmt.Errorf("%w: the limit must be from 1 to %d", page.ErrInvalid, maxLimit)
	}
	dir := indexDir(ix)
	if dir == "" {
		temporary, err := os.MkdirTemp("", "percolator-search")
		if err != nil {
			return err
		}
		defer os.RemoveAll(temporary)
		dir = filepath.Join(temporary, name)
	}
	var matches []Match
	err = withIndex(ctx, ix, dir, func(x *index) error {
		return ix.ViewSite(ctx, string(request.Site), func(s *percolator.Snapshot, in page.Selection) error {
			best, err := x.rank(ctx, q, in.Contains, cmp.Or(request.Limit, defaultLimit))
			matches = describe(s, q, best)
			return err
		})
	})
	for i := 0; i < len(matches) && err == nil; i++ {
		err = emit(matches[i])
	}
	return err
}

func describe(s *percolator.Snapshot, q query, best []*match) (matches []Match) {
	keys := make([]string, len(best))
	for i, m := range best {
		keys[i] = m.key
	}
	s.PrefetchRows(keys, documents.Stored.Column)
	for _, m := range best {
		// One that has no document has left since the index caught up.
		if c, found := documents.Stored.Find(s, m.key); found {
			matches = append(matches, Match{m.key, c.Title, snippet(c.Text, languageOf(c.Lang), q.words), math.Round(m.score*1e4) / 1e4})
		}
	}
	return matches
}

// indexDir is empty if the process has no folder for it.
func indexDir(ix page.Index) string {
	if dir := ix.Settings().CacheDir; dir != "" {
		return filepath.Join(dir, name)
	}
	return ""
}

// withIndex calls use with an index that has caught up, and once more with a new one if that proves damaged.
func withIndex(ctx context.Context, ix page.Index, dir string, use func(*index) error) error {
	attempt := func() error {
		x, err := openCurrent(ctx, ix, dir)
		defer x.reset()
		if err != nil {
			return err
		}
		return safely(func() error { return use(x) })
	}
	err := attempt()
	if !errors.Is(err, errDamaged) {
		return err
	}
	ix.Log().Warn("building the search index again", "error", err)
	if err := discard(ctx, dir); err != nil {
		return err
	}
	return attempt()
}

// The daemon's pauses between two updates.
const (
	updatePause = 2 * time.Second
	retryPause  = time.Minute
)

// keepCurrent spares a search the catching up, once there has been one.
func keepCurrent(ctx context.Context, ix page.Index) error {
	for dir, pause := indexDir(ix), updatePause; dir != ""; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		var used bool
		err := ix.DB().View(ctx, func(s *percolator.Snapshot) error {
			used = identity.Get(s, "") != ""
			return nil
		})
		if used {
			err = withIndex(ctx, ix, dir, func(*index) error { return nil })
		}
		pause = updatePause
		if err != nil && ctx.Err() == nil {
			ix.Log().Warn("could not update the search index", "error", err)
			pause = retryPause
		}
	}
	return nil
}

// erase outdates the index, since a segment keeps the words of its deleted entries.
func erase(tx *percolator.Tx, key string) {
	if page.Pages.Get(tx, key).Leftover && identity.Get(tx, "") != "" {
		identity.Set(tx, "", rand.Text())
	}
}

func discardIfOutdated(ctx context.Context, ix page.Index) error {
	dir := indexDir(ix)
	if _, err := os.Stat(dir); errors.Is(err, os.ErrNotExist) {
		return nil // an update makes the folder before it takes its snapshot
	}
	return withLock(ctx, dir, func() error {
		x := openIndex(dir)
		defer x.reset()
		return ix.DB().View(ctx, func(s *percolator.Snapshot) error {
			if x.isOf(s) {
				return nil
			}
			return os.RemoveAll(dir)
		})
	})
}
