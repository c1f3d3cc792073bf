package observers_test

import (
	"testing"

	"example.com/percolator/observers"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/page"
)

func TestStoppedCrawlKeepsItsPagesUntilResumed(t *testing.T) {
	for name, resume := range map[string]func(*Rig, string){
		"ingest":       func(r *Rig, seed string) { r.Ingest(seed) },
		"refresh site": func(r *Rig, seed string) { r.RefreshWith(observers.Refresh{Site: seed}) },
		"refresh all":  func(r *Rig, _ string) { r.Refresh() },
	} {
		t.Run(name, func(t *testing.T) {
			site, r := Start(t)
			seed := site.URL + "/"
			site.Link("/", "/a")
			site.Link("/a", "/slow")
			site.Link("/slow", "/behind")
			site.Link("/behind")
			asked, release := site.Stall("/slow")
			crawl := r.Started(r.Index.Ingest(r.Ctx, one(seed), observers.Settings{}))
			<-asked
			stop := r.Started(r.Index.Stop(r.Ctx, seed))
			r.Eventually("the page in flight is given up", func() bool { return r.Page(site.URL+"/slow").State == page.Skipped })
			release()
			r.Wait(crawl, nil)
			Equal(t, "health", r.Wait(stop, nil).Sites[0].Health, observers.Stopped)
			r.WantState(site.URL+"/a", page.OK, "")
			r.WantState(site.URL+"/slow", page.Skipped, "the crawl was stopped")
			r.Verify()

			r.Restart()
			r.Refresh(site.URL + "/a")
			Equal(t, "health after a page's refresh", r.Status().Sites[0].Health, observers.Stopped)

			resume(r, seed)
			r.WantState(site.URL+"/behind", page.OK, "")
			Equal(t, "health", r.Status().Sites[0].Health, observers.Healthy)
			r.Verify()
			fresh := new(Rig).Begin(t)
			fresh.Ingest(seed)
			SameLines(t, "a fresh crawl", r.Contents(), fresh.Contents())
		})
	}
}
