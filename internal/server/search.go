package server

import (
	"cmp"
	"context"
	"math"
	"strings"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

func search(ctx context.Context, s *Service, q SearchRequest, emit func(page.Record) error) error {
	if q.Limit < 0 || q.Limit > MaxSearch {
		return api.Invalid("limit: it must be from 1 to %d", MaxSearch)
	}
	limit := cmp.Or(q.Limit, 100)
	if q.All {
		limit = math.MaxInt
	}
	return s.index.Search(ctx, observers.Search{Text: asInKey(q.Text), State: q.State, After: q.After, Limit: limit}, emit)
}

// asInKey spells part of a URL as a key has it: with no fragment, and with what is not ASCII encoded.
func asInKey(text string) string {
	// Parsing would complete a host that is cut short, and drop a last dot.
	if _, rest, absolute := strings.Cut(text, "://"); absolute && urlkey.IsAbsolute(text) && strings.ContainsAny(rest, "/#") && !strings.HasSuffix(text, ".") {
		if key, err := urlkey.Parse(text); err == nil {
			return key
		}
	}
	if before, _, _ := strings.Cut(text, "#"); before != "" {
		text = before
	}
	return urlkey.EscapeHighBytes(text)
}
