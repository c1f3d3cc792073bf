package observers_test

import (
	"errors"
	"strings"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// TestVerifyFindsEachDamagedCell deletes and alters every cell in turn, and adds a stray one like it.
func TestVerifyFindsEachDamagedCell(t *testing.T) {
	site, r := Start(t)
	site.Set(testsite.RobotsPath, testsite.Page{Raw: "Sitemap: " + site.URL + "/map\nSitemap: " + site.URL + "/lost"})
	site.Set("/map", testsite.Sitemap(site.URL+"/d/listed"))
	site.Link("/d/", "old")
	site.Link("/d/old")
	site.Set("/d/*", testsite.Page{Text: "the same"})
	site.Set("/d/404", testsite.Page{Status: 404})
	r.IngestWith(observers.Settings{Scope: new(observers.ScopeDir), Sitemaps: new(true), MaxPages: new(50), CheckExternal: new(true)}, site.URL+"/d/")
	site.Link("/d/", "a#lost", "404", "#lost", "/out")
	r.Refresh()

	tables := []string{
		"pages", "bodies", "depth.out", "depth.into", "depth.place", "depth.source", "sites", "areas", "coverage", "hosts", "origins",
		"schedule", "orphans", "problems", "checked", "fingerprints", "anchors", "broken", "census",
	}
	r.WantDamageFound(tables, func(cell percolator.Cell, how Damage) bool {
		switch name := cell.Table + " " + cell.Column; {
		case name == "sites job", name == "pages repeat": // they follow from the order of events
			return true
		case name == "coverage dirs", cell.Table == "origins": // hints are never taken back
			return how == Copied
		case name == "pages visit", name == "pages version", name == "sites settings": // what a server or a user said
			return how == Altered
		}
		return false
	})
}

func TestVerifyNamesWhatDiffers(t *testing.T) {
	site, r := diamond(t)
	key := site.URL + "/c"
	r.Damaged = true
	r.Update(func(tx *percolator.Tx) {
		p := page.Pages.Get(tx, key)
		p.Reason = "none"
		page.Pages.Set(tx, key, p)
	})
	Equal(t, "differences", r.Differences(), []page.Difference{{URL: key, Field: "state.reason", Stored: "none"}})
}

func TestVerifyWaitsOnlyForDerivedWork(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/slow")
	asked, release := site.Stall("/slow")
	j := r.Started(r.Index.Ingest(r.Ctx, one(site.URL+"/"), observers.Settings{}))
	<-asked
	Equal(t, "differences while a fetch waits", r.Differences(), nil)
	release()
	r.Wait(j, nil)

	r.Stop()
	r.Started(r.Index.Forget(r.Ctx, []string{site.URL + "/"}))
	if err := r.Index.Verify(r.Ctx, nil); !errors.Is(err, observers.ErrUnsettled) || !strings.Contains(err.Error(), "observer") {
		t.Fatal(err)
	}
	r.Work(r.Index.Run)
}
