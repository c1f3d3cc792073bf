package observers

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/percolator"
)

// runs returns how often each observer that ran during do did so, and the commits.
func (r *rig) runs(do func()) (runs map[string]uint64, commits uint64) {
	r.must(r.db.Wait(r.ctx))
	r.stop() // a run is counted just after it commits
	before, runs := r.status(), map[string]uint64{}
	r.work(r.Run)
	do()
	r.stop()
	after := r.status()
	r.work(r.Run)
	for i, o := range after.Observers {
		if n := o.Runs - before.Observers[i].Runs; n > 0 {
			runs[o.Name] = n
		}
	}
	return runs, after.Commits - before.Commits
}

func TestUnchangedRefreshOnlyAsks(t *testing.T) {
	site, r := start(t)
	testsite.Generate(site, 1, sweepNodes+100, 2)
	root := site.Page("/")
	root.Links = append(root.Links, "/404", "/moved", "/excluded", "http://outside.test/")
	site.Set("/", root)
	site.Set("/moved", page{Redirect: "/"})
	r.ingestWith(Settings{Exclude: &[]string{"excluded"}}, site.URL+"/")
	r.news()
	site.TakeTraffic()
	for _, refresh := range []func(){func() { r.refresh() }, func() { r.ingest(site.URL + "/") }} {
		runs, _ := r.runs(refresh)
		equal(t, "observers", slices.Sorted(maps.Keys(runs)), []string{fetchName, sweepName})
		traffic := site.TakeTraffic()
		equal(t, "bodies", traffic.Bodies, 0)
		equal(t, "paths asked for", len(traffic.Requests), len(site.Paths())+2)
		equal(t, "most requests for a path", slices.Max(slices.Collect(maps.Values(traffic.Requests))), 1)
		r.wantNews(site)
	}
}

func TestRefreshOfOnePageCostsLittle(t *testing.T) {
	site, r := start(t)
	testsite.Generate(site, 2, 300, 5)
	r.ingest(site.URL + "/")
	r.news()
	site.TakeTraffic()
	path := testsite.Path(200)
	p, before := site.Page(path), r.page(site.URL+"/")
	p.Links = append(p.Links, "/")
	site.Set(path, p)
	runs, commits := r.runs(func() { r.refresh(site.URL + path) })
	wantRequests(t, site, path)
	r.wantNews(site, "changed "+path)
	if after := r.page(site.URL + "/"); after.Inlinks != before.Inlinks+1 || after.Fingerprint == before.Fingerprint {
		t.Fatalf("before %s, after %s", asJSON(before), asJSON(after))
	}
	if commits > 14 || slices.Max(slices.Collect(maps.Values(runs))) > 2 {
		t.Fatalf("%d commits for %v", commits, runs)
	}
}

func TestMovedLinkKeepsItsTarget(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/from", "/to")
	site.Link("/from", "/target")
	site.Link("/to")
	site.Link("/target", "/below")
	site.Link("/below")
	r.ingest(site.URL + "/")
	r.news()
	site.TakeTraffic()

	// The link turns up last, on a page that has to be discovered first.
	site.Link("/from")
	site.Link("/to", "/new")
	site.Link("/new", "/target")
	asked, release := hold(site, "/new")
	j := r.started(r.Refresh(r.ctx, nil))
	<-asked
	r.eventually("the link is lost", func() bool { return r.page(site.URL+"/target").Inlinks == 0 })
	release()
	r.wait(j, nil)
	r.wantNews(site, "changed /from", "changed /to", "added /new")
	wantRequests(t, site, "/", "/from", "/to", "/new", "/target", "/below")
	equal(t, "depth", *r.page(site.URL + "/below").Depth, 4)
}

func TestRefreshTakesInAPageBetweenTwoLinks(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/target")
	site.Link("/target")
	r.ingest(site.URL + "/")
	site.Link("/", "/new")
	site.Link("/new", "/target")
	asked, release := hold(site, "/new")
	r.started(r.Refresh(r.ctx, nil))
	<-asked
	r.eventually("the link is lost", func() bool { return errors.Is(errorOf(r.Path(r.ctx, "", site.URL+"/target")), ErrNotFound) })

	site.Link("/target", "/added")
	j := r.started(r.Refresh(r.ctx, nil))
	r.eventually("the page is revalidated", func() bool { return r.page(site.URL+"/target").Outlinks == 1 })
	release()
	r.wait(j, nil)
	r.wantPages(site, "/ ok", "/new ok", "/target ok", "/added broken")
}

func TestOrphansLeaveAndReturn(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/a", "/kept")
	site.Link("/kept")
	site.Link("/a", "/b", "http://outside.test/")
	site.Link("/b", "/a", "/kept")
	r.ingest(site.URL + "/")
	r.news()
	before := r.contents()
	cutOff := func() {
		site.Link("/", "/kept")
		r.refresh(site.URL + "/")
		r.wantPages(site, "/ ok", "/kept ok")
		r.wantNews(site, "changed /", "removed /a", "removed /b")
		wantLines(t, site, list(r, r.Orphans, site.URL+"/"), stateLine, "/a orphan", "/b orphan")
		equal(t, "inlinks", r.page(site.URL+"/kept").Inlinks, 1)
	}
	rejoin := func(wantBodies int) {
		site.Link("/", "/a", "/kept")
		site.TakeTraffic()
		r.refresh(site.URL + "/")
		r.wantNews(site, "changed /", "added /a", "added /b")
		equal(t, "the index", r.contents(), before)
		equal(t, "bodies", site.TakeTraffic().Bodies, wantBodies)
	}

	cutOff()
	_, err := r.Body(r.ctx, site.URL+"/a", false)
	r.must(err)
	site.TakeTraffic()
	r.refresh()
	wantRequests(t, site, "/", "/kept")
	rejoin(1)

	cutOff()
	equal(t, "orphans forgotten", r.wait(r.ForgetOrphans(r.ctx)).Job.Targets, 2)
	if _, err := r.Page(r.ctx, site.URL+"/a"); !errors.Is(err, ErrNotFound) {
		t.Fatal(err)
	}
	r.verify()
	rejoin(3)
}

func TestRedirectLoopsFormAndBreak(t *testing.T) {
	site, r := start(t)
	site.Link("/", "/in")
	site.Set("/in", page{Redirect: "/a"})
	site.Set("/a", page{Redirect: "/b"})
	site.Set("/b", page{Redirect: "/a"})
	r.ingest(site.URL + "/")
	r.wantBroken(site, "page /a from /b /in", "page /b from /a")
	site.Link("/b")
	r.refresh(site.URL + "/b")
	r.wantPages(site, "/ ok", "/in redirect", "/a redirect", "/b ok")
	site.Set("/b", page{Redirect: "/a"})
	r.refresh(site.URL + "/b")
	r.wantPages(site, "/ ok", "/in redirect", "/a broken", "/b broken")
	r.ingestWith(Settings{Exclude: &[]string{"/b$"}}, site.URL+"/")
	r.wantPages(site, "/ ok", "/in redirect", "/a redirect", "/b skipped")
}

func TestSitemapOnARedirectLoopIsBroken(t *testing.T) {
	site, r := start(t)
	site.Link("/")
	site.Set(robotsPath, page{Raw: "Sitemap: " + site.URL + "/a.xml"})
	site.Set("/a.xml", page{Redirect: "/b.xml"})
	site.Set("/b.xml", page{Redirect: "/a.xml"})
	r.ingestWith(Settings{Sitemaps: new(true)}, site.URL+"/")
	r.wantBroken(site, "sitemap /a.xml from /b.xml /robots.txt", "sitemap /b.xml from /a.xml")
	site.Set("/b.xml", testsite.Sitemap(site.URL+"/"))
	r.refresh()
	r.wantBroken(site)
}

func TestPassingFailuresLastUntilBroken(t *testing.T) {
	site, r := startWith(t, Options{Fetch: fetch.Options{Tries: 1}})
	site.Link("/", "/was-good", "/never")
	site.Link("/was-good", "/below")
	site.Link("/below")
	site.Set("/never", page{Status: 500})
	r.ingest(site.URL + "/")
	site.Set("/was-good", page{Status: 403})
	r.refresh()
	r.wantPages(site, "/ ok", "/was-good ok", "/below ok", "/never unverified")
	equal(t, "status", r.page(site.URL+"/never").Status, new(500))
	r.wantBroken(site)
	r.news()

	r.options.BrokenAfter = time.Nanosecond
	r.restart()
	r.refresh()
	r.wantPages(site, "/ ok", "/was-good broken", "/below ok", "/never broken")
	r.wantState(site.URL+"/was-good", Broken, "403 Forbidden, since")
	r.wantNews(site, "broken /was-good", "broken /never")
	r.verify()

	site.Link("/was-good", "/below")
	site.Link("/never")
	r.refresh()
	r.wantNews(site, "added /never")
	r.wantBroken(site)
}

func TestDaemonRecrawlsBusyPagesMoreOften(t *testing.T) {
	options := Options{RecrawlMin: 20 * time.Millisecond, RecrawlMax: time.Second}
	site, r := startWith(t, options)
	site.Link("/", "/busy", "/down")
	site.Set("/busy", page{Handler: func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, time.Now()) }})
	site.Set("/down", page{Status: 403})
	r.ingest(site.URL + "/")
	r.work(r.Serve)
	r.eventually("both bounds are reached", func() bool {
		return r.visit(site.URL+"/busy").interval == options.RecrawlMin && r.visit(site.URL+"/").interval == options.RecrawlMax
	})
	if n := site.TakeTraffic().Requests; n["/busy"] <= n["/"] {
		t.Fatalf("requests: %v", n)
	}
	site.Link("/down", "/found")
	site.Link("/found")
	r.eventually("the failure passes", func() bool {
		p, _ := r.Page(r.ctx, site.URL+"/found")
		return p.State == OK
	})
	r.work(r.Run)
}

func TestShorterRecrawlLimitTakesEffect(t *testing.T) {
	site, r := start(t)
	site.Link("/")
	r.ingest(site.URL + "/")
	r.options.RecrawlMin, r.options.RecrawlMax = 20*time.Millisecond, time.Second
	r.restart()
	asked, release := hold(site, "/")
	release()
	r.work(r.Serve)
	<-asked
	r.work(r.Run)
}

func (r *rig) pending(j Job) bool {
	return slices.ContainsFunc(r.status().Jobs, func(other Job) bool { return other.ID == j.ID && other.Ended == nil })
}

func TestSmallJobPassesALargeOne(t *testing.T) {
	large, r := start(t)
	small := testsite.New(t)
	testsite.Generate(large, 3, 300, 3)
	testsite.Generate(small, 4, 10, 1)
	asked, release := hold(large, testsite.Path(150))
	j := r.started(r.Ingest(r.ctx, one(large.URL+"/"), Settings{}))
	<-asked
	r.ingest(small.URL + "/")
	equal(t, "pages of the small site", len(list(r, r.ExportPages, small.URL+"/")), 10)
	small.Link("/")
	r.wait(r.RefreshSite(r.ctx, small.URL+"/"))
	equal(t, "its orphans", len(list(r, r.Orphans, small.URL+"/")), 9)
	equal(t, "the large job is open", r.pending(j), true)
	release()
	outcome, err := r.Wait(r.ctx, uuid.Nil)
	r.must(err)
	equal(t, "pages", outcome.Pages[OK], 301)
	equal(t, "the large job is open", r.pending(j), false)
}

// An earlier job's work must not be left behind by a later one, which finds nothing new to do.
func TestJobWaitsForAnInterruptedOne(t *testing.T) {
	t.Parallel()
	bulk := func(r *rig, seed string) (Job, error) {
		return r.Ingest(r.ctx, slices.Values(slices.Repeat([]string{seed}, ingestSeeds+1)), Settings{})
	}
	ingest := func(r *rig, seed string) (Job, error) { return r.Ingest(r.ctx, one(seed), Settings{}) }
	refresh := func(r *rig, _ string) (Job, error) { return r.Refresh(r.ctx, nil) }
	for name, earlier := range map[string][]func(*rig, string) (Job, error){
		"ingest": {ingest}, "refresh": {refresh}, "bulk ingest": {bulk}, "two bulk ingests": {bulk, bulk},
	} {
		t.Run(name, func(t *testing.T) {
			site, r := start(t)
			other := testsite.New(t)
			site.Link("/")
			r.ingest(site.URL+"/", other.URL+"/")

			// Only the first job leads to this page, since it lies in another site.
			site.Link("/", other.URL+"/slow")
			asked, release := hold(other, "/slow")
			defer release()
			for _, begin := range earlier {
				r.started(begin(r, site.URL+"/"))
				<-asked
			}
			r.restart()
			j := r.started(ingest(r, site.URL+"/"))
			r.wantOpenAfterItsOwnWork(j)
			release()
			r.wait(j, nil)
			r.wantState(other.URL+"/slow", Broken, "404")
		})
	}
}

func TestRepeatingARefreshOfAPageFinishesIt(t *testing.T) {
	site, r := start(t)
	site.Link("/")
	r.ingest(site.URL + "/")
	site.Link("/", "/slow")
	asked, release := hold(site, "/slow")
	defer release()
	r.started(r.Refresh(r.ctx, []string{site.URL + "/"}))
	<-asked
	r.restart()
	j := r.started(r.Refresh(r.ctx, []string{site.URL + "/"}))
	r.wantOpenAfterItsOwnWork(j)
	release()
	r.wait(j, nil)
	r.wantState(site.URL+"/slow", Broken, "404")
}

func (r *rig) wantOpenAfterItsOwnWork(j Job) {
	r.t.Helper()
	r.eventually("the job's own work ends", func() bool {
		pending, err := r.db.Pending(r.ctx, tagOf("job", j.ID.String()))
		return err == nil && !pending
	})
	equal(r.t, "the job is open", r.pending(j), true)
}

func TestOldJobsArePruned(t *testing.T) {
	site, r := start(t)
	site.Link("/")
	old := r.ingest(site.URL + "/").Job.ID
	r.update(func(tx *percolator.Tx) { pruneJobs(tx, time.Now().Add(time.Hour)) })
	if _, err := r.Wait(r.ctx, old); !errors.Is(err, ErrNotFound) {
		t.Fatal(err)
	}
}
