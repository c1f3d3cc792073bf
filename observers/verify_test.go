package observers

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/internal/web/digest"
	"example.com/percolator/percolator"
)

// derivedTables is every table but those of seeds, jobs and the feed.
var derivedTables = []string{
	pagesTable, imprints.Table, bodies.Table, sketches.Table, pageIDs.Table, graph.OutColumn().Table, inlinksTable, graphName + ".place",
	sourcesTable, sites.Table, areasTable, areaCoverage.Table, namedHosts.Table, originsTable, scheduleTable,
	brokenTable, orphans.Table, censuses.Table, buckets.Table, candidatesTable, samplesTable,
}

// TestVerifyFindsEachDamagedCell deletes and alters every cell in turn, and adds a stray one like it.
func TestVerifyFindsEachDamagedCell(t *testing.T) {
	site, r := start(t)
	site.Set(robotsPath, page{Raw: "Sitemap: " + site.URL + "/map"})
	site.Set("/map", testsite.Sitemap(site.URL+"/d/listed"))
	site.Link("/d/", "old")
	site.Link("/d/old")
	site.Set("/d/*", page{Text: "the same"})
	site.Set("/d/404", page{Status: 404})
	r.ingestWith(Settings{Scope: new(ScopeDir), Sitemaps: new(true), MaxPages: new(50)}, site.URL+"/d/")
	site.Link("/d/", "a#lost", "404", "#lost", "/out")
	r.refresh()
	r.verify()
	r.stop()

	// Damage is never committed, so no observer mends it.
	undo := errors.New("undo")
	wantFound := func(how string, cell percolator.Cell, value []byte) {
		found := errors.New("found")
		err := r.db.Try(r.ctx, func(tx *percolator.Tx) error {
			put(tx, cell, value)
			newAudit(r.Index, tx.Snapshot, failWith[Difference](found)).run()
			return undo
		})
		if errors.Is(err, undo) {
			t.Errorf("%s %v went unnoticed", how, cell)
		}
	}
	for _, table := range derivedTables {
		cells := map[percolator.Cell][]byte{}
		r.update(func(tx *percolator.Tx) {
			for cell, value := range tx.Scan(percolator.Table(table)) {
				cells[cell] = value
			}
		})
		if len(cells) == 0 {
			t.Errorf("the table %s is empty", table)
		}
		for cell, value := range cells {
			if cell == siteJobs.At(cell.Row) {
				continue
			}
			wantFound("deleting", cell, nil)
			if !mayRemain(cell) {
				wantFound("adding a copy of", percolator.Cell{Table: table, Row: cell.Row + "stray", Column: cell.Column}, value)
			}
			// These are what a server or a user said.
			given := slices.Contains([]percolator.Cell{visits.At(cell.Row), versions.At(cell.Row), sites.At(cell.Row)}, cell)
			if len(value) > 0 && !given {
				value[0] ^= 1
				wantFound("altering", cell, value)
			}
		}
	}
	r.work(r.Run)
}

func TestVerifyNamesWhatDiffers(t *testing.T) {
	site, r := diamond(t)
	key := site.URL + "/c"
	fingerprint := r.page(key).Fingerprint
	r.damaged = true
	r.update(func(tx *percolator.Tx) {
		sum := summaries.get(tx.Snapshot, key)
		sum.state = Broken
		summaries.set(tx, key, sum)
		m := imprints.get(tx.Snapshot, key)
		m.fingerprint = digest.Hash{1}
		imprints.set(tx, key, m)
	})
	equal(t, "differences", r.differences(), []Difference{
		{key, "imprint.fingerprint", digest.Hash{1}.String(), fingerprint}, {key, "state.state", "broken", "ok"},
	})
}

func TestVerifyWaitsOnlyForDerivedWork(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/slow")
	asked, release := hold(site, "/slow")
	j := r.started(r.Ingest(r.ctx, one(site.URL+"/"), Settings{}))
	<-asked
	equal(t, "differences while a fetch waits", r.differences(), nil)
	release()
	r.wait(j, nil)

	r.stop()
	r.started(r.Forget(r.ctx, []string{site.URL + "/"}))
	if err := r.Verify(r.ctx, nil); !errors.Is(err, ErrUnsettled) || !strings.Contains(err.Error(), "observer") {
		t.Fatal(err)
	}
	r.work(r.Run)
}
