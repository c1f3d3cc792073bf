package observers_test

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
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/internal/jobs"
	"example.com/percolator/observers/links"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// runsOf returns how often each observer that ran during do did so, and the commits.
func runsOf(r *Rig, do func()) (runs map[string]uint64, commits uint64) {
	r.Must(r.Index.DB().Wait(r.Ctx))
	r.Stop() // a run is counted just after it commits
	before, runs := r.Status(), map[string]uint64{}
	r.Work(r.Index.Run)
	do()
	r.Stop()
	after := r.Status()
	r.Work(r.Index.Run)
	for i, o := range after.Observers {
		if n := o.Runs - before.Observers[i].Runs; n > 0 {
			runs[o.Name] = n
		}
	}
	return runs, after.Commits - before.Commits
}

func TestUnchangedRefreshOnlyAsks(t *testing.T) {
	site, r := Start(t)
	testsite.Generate(site, 1, 1100, 2)
	root := site.Page("/")
	root.Links = append(root.Links, "/404", "/moved", "/excluded", "http://outside.test/")
	site.Set("/", root)
	site.Set("/moved", testsite.Page{Redirect: "/"})
	r.IngestWith(observers.Settings{Exclude: &[]string{"excluded"}}, site.URL+"/")
	r.News()
	site.TakeTraffic()
	for _, refresh := range []func(){func() { r.Refresh() }, func() { r.Ingest(site.URL + "/") }} {
		runs, _ := runsOf(r, refresh)
		Equal(t, "observers", slices.Sorted(maps.Keys(runs)), []string{"fetch", "sweep"})
		traffic := site.TakeTraffic()
		Equal(t, "bodies", traffic.Bodies, 0)
		Equal(t, "paths asked for", len(traffic.Requests), len(site.Paths())+2)
		Equal(t, "most requests for a path", slices.Max(slices.Collect(maps.Values(traffic.Requests))), 1)
		r.WantNews(site)
	}
}

func TestRefreshOfOnePageCostsLittle(t *testing.T) {
	site, r := Start(t)
	testsite.Generate(site, 2, 300, 5)
	r.Ingest(site.URL + "/")
	r.News()
	site.TakeTraffic()
	path := testsite.Path(200)
	p, before := site.Page(path), r.Page(site.URL+"/")
	p.Links = append(p.Links, "/")
	site.Set(path, p)
	runs, commits := runsOf(r, func() { r.Refresh(site.URL + path) })
	WantRequests(t, site, path)
	r.WantNews(site, "changed "+path)
	if after := r.Page(site.URL + "/"); after.Inlinks != before.Inlinks+1 || after.Fingerprint == before.Fingerprint {
		t.Fatalf("before %s, after %s", AsJSON(before), AsJSON(after))
	}
	if commits > 14 || slices.Max(slices.Collect(maps.Values(runs))) > 2 {
		t.Fatalf("%d commits for %v", commits, runs)
	}
}

func TestMovedLinkKeepsItsTarget(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/from", "/to")
	site.Link("/from", "/target")
	site.Link("/to")
	site.Link("/target")
	r.Ingest(site.URL + "/")
	r.News()
	site.TakeTraffic()

	// The link turns up last, on a page that has to be discovered first.
	site.Link("/from")
	site.Link("/to", "/new")
	site.Link("/new", "/target")
	asked, release := site.Stall("/new")
	j := r.Started(r.Index.Refresh(r.Ctx, observers.Refresh{}))
	<-asked
	r.Eventually("the link is lost", func() bool { return r.Page(site.URL+"/target").Inlinks == 0 })
	release()
	r.Wait(j, nil)
	r.WantNews(site, "changed /from", "changed /to", "added /new")
	WantRequests(t, site, "/", "/from", "/to", "/new", "/target")
	Equal(t, "depth", *r.Page(site.URL + "/target").Depth, 3)
}

func TestRefreshTakesInAPageBetweenTwoLinks(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/target")
	site.Link("/target")
	r.Ingest(site.URL + "/")
	site.Link("/", "/new")
	site.Link("/new", "/target")
	asked, release := site.Stall("/new")
	r.Started(r.Index.Refresh(r.Ctx, observers.Refresh{}))
	<-asked
	r.Eventually("the link is lost", func() bool {
		return errors.Is(links.Path(r.Ctx, r.Index, links.PathRequest{To: api.URL(site.URL + "/target")}, failWith[links.Step](nil)), page.ErrNotFound)
	})

	site.Link("/target", "/added")
	j := r.Started(r.Index.Refresh(r.Ctx, observers.Refresh{}))
	r.Eventually("the page is revalidated", func() bool { return r.Page(site.URL+"/target").Outlinks == 1 })
	release()
	r.Wait(j, nil)
	r.WantPages(site, "/ ok", "/new ok", "/target ok", "/added broken")
}

func TestOrphansLeaveAndReturn(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/a", "/kept")
	site.Link("/kept")
	site.Link("/a", "/b", "http://outside.test/")
	site.Link("/b", "/a", "/kept")
	r.Ingest(site.URL + "/")
	r.News()
	before := r.Contents()
	cutOff := func() {
		site.Link("/", "/kept")
		r.Refresh(site.URL + "/")
		r.WantPages(site, "/ ok", "/kept ok")
		r.WantNews(site, "changed /", "removed /a", "removed /b")
		WantLines(t, site, r.Orphans(site.URL+"/"), StateLine, "/a orphan", "/b orphan")
		Equal(t, "inlinks", r.Page(site.URL+"/kept").Inlinks, 1)
	}
	rejoin := func(wantBodies int) {
		site.Link("/", "/a", "/kept")
		site.TakeTraffic()
		r.Refresh(site.URL + "/")
		r.WantNews(site, "changed /", "added /a", "added /b")
		Equal(t, "the index", r.Contents(), before)
		Equal(t, "bodies", site.TakeTraffic().Bodies, wantBodies)
	}

	cutOff()
	_, err := r.Index.Body(r.Ctx, site.URL+"/a", false)
	r.Must(err)
	site.TakeTraffic()
	r.Refresh()
	WantRequests(t, site, "/", "/kept")
	rejoin(1)

	cutOff()
	Equal(t, "orphans forgotten", r.Wait(r.Index.ForgetOrphans(r.Ctx, "")).Job.Targets, 2)
	if _, err := r.Index.Page(r.Ctx, site.URL+"/a"); !errors.Is(err, page.ErrNotFound) {
		t.Fatal(err)
	}
	r.Verify()
	rejoin(3)
}

func TestRedirectLoopsFormAndBreak(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/in")
	site.Set("/in", testsite.Page{Redirect: "/a"})
	site.Set("/a", testsite.Page{Redirect: "/b"})
	site.Set("/b", testsite.Page{Redirect: "/a"})
	r.Ingest(site.URL + "/")
	wantBroken(r, site, "page /a from /", "page /b from /")
	site.Link("/b")
	r.Refresh(site.URL + "/b")
	r.WantPages(site, "/ ok", "/in redirect", "/a redirect", "/b ok")
	site.Set("/b", testsite.Page{Redirect: "/a"})
	r.Refresh(site.URL + "/b")
	r.WantPages(site, "/ ok", "/in redirect", "/a broken", "/b broken")
	r.IngestWith(observers.Settings{Exclude: &[]string{"/b$"}}, site.URL+"/")
	r.WantPages(site, "/ ok", "/in redirect", "/a redirect", "/b skipped")
}

func TestLoopsWhoseHalvesAreReadAtOnce(t *testing.T) {
	site, r := Start(t)
	var paths []string
	for n := range 400 {
		there, back := fmt.Sprint("/", n, "/there"), fmt.Sprint("/", n, "/back")
		site.Set(there, testsite.Page{Redirect: back})
		site.Set(back, testsite.Page{Redirect: there})
		paths = append(paths, there, back)
	}
	site.Link("/", paths...)
	r.Ingest(site.URL + "/")
	for _, path := range paths {
		r.WantState(site.URL+path, page.Broken, "a redirect loop")
	}
}

func TestSitemapOnARedirectLoopIsBroken(t *testing.T) {
	site, r := Start(t)
	site.Link("/")
	site.Set(testsite.RobotsPath, testsite.Page{Raw: "Sitemap: " + site.URL + "/a.xml"})
	site.Set("/a.xml", testsite.Page{Redirect: "/b.xml"})
	site.Set("/b.xml", testsite.Page{Redirect: "/a.xml"})
	r.IngestWith(observers.Settings{Sitemaps: new(true)}, site.URL+"/")
	wantBroken(r, site, "sitemap /a.xml from /robots.txt", "sitemap /b.xml from /robots.txt")
	site.Set("/b.xml", testsite.Sitemap(site.URL+"/"))
	r.Refresh()
	wantBroken(r, site)
}

func TestPassingFailuresLastUntilBroken(t *testing.T) {
	site, r := StartWith(t, observers.Options{Fetch: fetch.Options{Tries: 1}})
	site.Link("/", "/was-good", "/never")
	site.Link("/was-good", "/below")
	site.Link("/below")
	site.Set("/never", testsite.Page{Status: 500})
	r.Ingest(site.URL + "/")
	site.Set("/was-good", testsite.Page{Status: 403})
	r.Refresh()
	r.WantPages(site, "/ ok", "/was-good ok", "/below ok", "/never unverified")
	Equal(t, "status", r.Page(site.URL+"/never").Status, new(500))
	wantBroken(r, site, "page /never from /", "page /was-good from /")
	r.News()

	r.Options.BrokenAfter = time.Nanosecond
	r.Restart()
	r.Refresh()
	r.WantPages(site, "/ ok", "/was-good broken", "/below ok", "/never broken")
	r.WantState(site.URL+"/was-good", page.Broken, "403 Forbidden, since")
	r.WantNews(site, "broken /was-good", "broken /never")
	r.Verify()

	site.Link("/was-good", "/below")
	site.Link("/never")
	r.Refresh()
	r.WantNews(site, "added /never")
	wantBroken(r, site)
}

func TestDaemonRecrawlsBusyPagesMoreOften(t *testing.T) {
	options := observers.Options{RecrawlMin: 20 * time.Millisecond, RecrawlMax: time.Second}
	site, r := StartWith(t, options)
	site.Link("/", "/busy", "/down")
	site.Set("/busy", testsite.Page{Handler: func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, time.Now()) }})
	site.Set("/down", testsite.Page{Status: 403})
	r.Ingest(site.URL + "/")
	r.Work(r.Index.Serve)
	r.Eventually("both bounds are reached", func() bool {
		return r.Visit(site.URL+"/busy").Interval == options.RecrawlMin && r.Visit(site.URL+"/").Interval == options.RecrawlMax
	})
	if n := site.TakeTraffic().Requests; n["/busy"] <= n["/"] {
		t.Fatalf("requests: %v", n)
	}
	site.Link("/down", "/found")
	site.Link("/found")
	r.Eventually("the failure passes", func() bool {
		p, _ := r.Index.Page(r.Ctx, site.URL+"/found")
		return p.State == page.OK
	})
	r.Work(r.Index.Run)
}

func TestShorterRecrawlLimitTakesEffect(t *testing.T) {
	site, r := Start(t)
	site.Link("/")
	r.Ingest(site.URL + "/")
	r.Options.RecrawlMin, r.Options.RecrawlMax = 20*time.Millisecond, time.Second
	r.Restart()
	asked, release := site.Stall("/")
	release()
	r.Work(r.Index.Serve)
	<-asked
	r.Work(r.Index.Run)
}

func isOpen(r *Rig, j observers.Job) bool {
	return slices.ContainsFunc(r.Status().Jobs, func(other observers.Job) bool { return other.ID == j.ID && other.Ended == nil })
}

func TestSmallJobPassesALargeOne(t *testing.T) {
	large, r := Start(t)
	small := testsite.New(t)
	testsite.Generate(large, 3, 300, 3)
	testsite.Generate(small, 4, 10, 1)
	asked, release := large.Stall(testsite.Path(150))
	j := r.Started(r.Index.Ingest(r.Ctx, one(large.URL+"/"), observers.Settings{}))
	<-asked
	r.Ingest(small.URL + "/")
	Equal(t, "pages of the small site", len(r.Pages(small.URL+"/")), 10)
	small.Link("/")
	r.Wait(r.Index.Refresh(r.Ctx, observers.Refresh{Site: small.URL + "/", Accept: true}))
	Equal(t, "its orphans", len(r.Orphans(small.URL+"/")), 9)
	Equal(t, "the large job is open", isOpen(r, j), true)
	release()
	outcome, err := r.Index.Wait(r.Ctx, uuid.Nil)
	r.Must(err)
	Equal(t, "pages", outcome.Pages[page.OK], 301)
	Equal(t, "the large job is open", isOpen(r, j), false)
}

// An earlier job's work must not be left behind by a later one, which finds nothing new to do.
func TestJobWaitsForAnInterruptedOne(t *testing.T) {
	t.Parallel()
	bulk := func(r *Rig, seed string) (observers.Job, error) {
		return r.Index.Ingest(r.Ctx, slices.Values(slices.Repeat([]string{seed}, 600)), observers.Settings{})
	}
	ingest := func(r *Rig, seed string) (observers.Job, error) {
		return r.Index.Ingest(r.Ctx, one(seed), observers.Settings{})
	}
	refresh := func(r *Rig, _ string) (observers.Job, error) { return r.Index.Refresh(r.Ctx, observers.Refresh{}) }
	for name, earlier := range map[string][]func(*Rig, string) (observers.Job, error){
		"ingest": {ingest}, "refresh": {refresh}, "bulk ingest": {bulk}, "two bulk ingests": {bulk, bulk},
	} {
		t.Run(name, func(t *testing.T) {
			site, r := Start(t)
			other := testsite.New(t)
			site.Link("/")
			r.Ingest(site.URL+"/", other.URL+"/")

			// Only the first job leads to this page, since it lies in another site.
			site.Link("/", other.URL+"/slow")
			asked, release := other.Stall("/slow")
			defer release()
			for _, begin := range earlier {
				r.Started(begin(r, site.URL+"/"))
				<-asked
			}
			r.Restart()
			j := r.Started(ingest(r, site.URL+"/"))
			wantOpenAfterItsOwnWork(r, j)
			release()
			r.Wait(j, nil)
			r.WantState(other.URL+"/slow", page.Broken, "404")
		})
	}
}

func TestRepeatingARefreshOfAPageFinishesIt(t *testing.T) {
	site, r := Start(t)
	site.Link("/")
	r.Ingest(site.URL + "/")
	site.Link("/", "/slow")
	asked, release := site.Stall("/slow")
	defer release()
	r.Started(r.Index.Refresh(r.Ctx, observers.Refresh{URLs: []string{site.URL + "/"}}))
	<-asked
	r.Restart()
	j := r.Started(r.Index.Refresh(r.Ctx, observers.Refresh{URLs: []string{site.URL + "/"}}))
	wantOpenAfterItsOwnWork(r, j)
	release()
	r.Wait(j, nil)
	r.WantState(site.URL+"/slow", page.Broken, "404")
}

func wantOpenAfterItsOwnWork(r *Rig, j observers.Job) {
	r.T.Helper()
	r.Eventually("the job's own work ends", func() bool {
		pending, err := r.Index.DB().Pending(r.Ctx, jobs.TagOf("job", j.ID.String()))
		return err == nil && !pending
	})
	Equal(r.T, "the job is open", isOpen(r, j), true)
}

func TestOldJobsArePruned(t *testing.T) {
	site, r := Start(t)
	site.Link("/")
	old := r.Ingest(site.URL + "/").Job.ID
	r.Update(func(tx *percolator.Tx) { jobs.Prune(tx, time.Now().Add(time.Hour)) })
	if _, err := r.Index.Wait(r.Ctx, old); !errors.Is(err, page.ErrNotFound) {
		t.Fatal(err)
	}
}
