// Package history keeps what each page was, and says how it differs from what it is.
//
// A page's present version is its own cells, with a note of when it began, so a
// page that never changes costs no record. Three tables hold the rest:
//
//   - versions (version.go): each one that has ended, by page and by its end;
//   - answers (answers.go): the responses that those showed, each body as a delta against the next;
//   - the log (log.go): the start of every version, by time, so that a query or
//     the retention finds the pages that changed without looking at the others.
//
// Nothing that was derived from an old body is trusted. It is parsed again by
// today's flags, so that another way of reading a page never looks like a change.
package history

import (
	"context"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

const name = "history"

// Feature is the history.
var Feature = &page.Feature{
	Name:       name,
	Doc:        "Keeps the versions that pages have had.",
	OnResponse: saveAnswer,
	Track:      page.Track[facts]{Of: factsOf, Changed: beginVersion},
	Migrations: []percolator.Migration{{Name: "history begins", Step: setFirstHorizon}},
	AfterJob:   func(ctx context.Context, ix page.Index, _ page.Settled) error { return prune(ctx, ix) },
	Serve:      keepPruning,
	Operations: operations,
	Erase:      erase,
	Verify:     verify,
}

func erase(tx *percolator.Tx, key string) {
	p := page.Pages.Get(tx, key)
	present, found := stampOf(&p)
	if !found {
		return
	}
	unlog(tx, key, present)
	for row, v := range versions.Scan(tx, rowsOf(versions.Table, key)) {
		versions.Delete(tx, row)
		unlog(tx, key, v.stamp)
	}
	for cell := range tx.Scan(rowsOf(answers.Table, key)) {
		tx.Delete(cell)
	}
	// A page that stays in the index, as an excluded one does, starts afresh.
	p.SetNote(name, nil)
	page.Pages.Set(tx, key, p)
}
