package watch_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/history"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/watch"
	"example.com/percolator/percolator"
	"example.com/percolator/store/mongostore/mongotest"
)

func TestMain(m *testing.M) { mongotest.Main(m) }

const secretPath = "/hooks/s3cret"

// target is a webhook's receiver, which checks each signature.
type target struct {
	watch.Added
	site *testsite.Site
	rig  *Rig

	mu     sync.Mutex
	status int
	tried  []string // the id of each request
	taken  []watch.Payload
}

func addWatch(r *Rig, site *testsite.Site, q watch.AddRequest) *target {
	r.T.Helper()
	to := &target{site: site, rig: r, status: http.StatusNoContent}
	server := httptest.NewServer(to)
	r.T.Cleanup(server.Close)
	q.URL, q.Webhook = api.URL(site.URL)+q.URL, server.URL+secretPath
	to.mu.Lock()
	defer to.mu.Unlock()
	var err error
	to.Added, err = watch.Add(r.Ctx, r.Index, q)
	r.Must(err)
	return to
}

func (to *target) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	to.mu.Lock()
	defer to.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	verifier, err := standardwebhooks.NewWebhook(to.Secret)
	if err == nil {
		err = verifier.Verify(body, r.Header)
	}
	var p watch.Payload
	if err == nil {
		err = json.Unmarshal(body, &p)
	}
	if err != nil || r.URL.Path != secretPath || len(body) > 256<<10 {
		to.rig.T.Errorf("%d bytes to %s: %v", len(body), r.URL, err)
	}
	to.tried = append(to.tried, r.Header.Get("webhook-id"))
	if to.status/100 == 2 {
		to.taken = append(to.taken, p)
	}
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(to.status)
}

func (to *target) answer(status int) {
	to.mu.Lock()
	defer to.mu.Unlock()
	to.status = status
}

func (to *target) count() int {
	to.mu.Lock()
	defer to.mu.Unlock()
	return len(to.taken)
}

// next waits for a message, and takes lines such as "changed /a" if they are given.
func (to *target) next(want ...string) watch.Payload {
	to.rig.T.Helper()
	to.rig.Eventually("a message comes", func() bool { return to.count() > 0 })
	to.mu.Lock()
	defer to.mu.Unlock()
	p := to.taken[0]
	to.taken = to.taken[1:]
	if want != nil {
		WantLines(to.rig.T, to.site, p.Events, func(e watch.Event) string { return fmt.Sprint(e.Kind, " ", e.URL, " ", e.Rule) }, want...)
	}
	return p
}

func (to *target) wantCount(n int) {
	to.rig.T.Helper()
	Equal(to.rig.T, "messages", to.count(), n)
}

func html(main, footer string) testsite.Page {
	return testsite.Page{Raw: "<main>" + main + "</main><footer>" + footer + "</footer>"}
}

// fill makes a site of pages /0, /1 and so on.
func fill(site *testsite.Site, pages int, main, footer string) {
	var paths []string
	for i := range pages {
		paths = append(paths, fmt.Sprint("/", i))
		site.Set(paths[i], html(fmt.Sprint("<p>this is page number ", i, " of the site</p><p>", main), footer))
	}
	site.Link("/", paths...)
}

func TestOneRefreshMakesOneMessage(t *testing.T) {
	for _, daemon := range []bool{false, true} {
		t.Run(fmt.Sprint("daemon ", daemon), func(t *testing.T) {
			site, r := Start(t)
			fill(site, 6, "old", "May")
			site.Set("/5", html(`<a href="/never-was">dead from the start</a>`, "May"))
			// The watch comes while the first crawl is under way.
			asked, release := site.Stall("/")
			job := r.Started(r.Index.Ingest(r.Ctx, slices.Values([]string{site.URL}), observers.Settings{}))
			<-asked
			if daemon {
				r.Work(r.Index.Serve)
			}
			whole := addWatch(r, site, watch.AddRequest{})
			release()
			r.Wait(job, nil)
			templates := addWatch(r, site, watch.AddRequest{What: []history.Part{history.Template}})
			one := addWatch(r, site, watch.AddRequest{URL: "/2", Page: true})

			five := site.Page("/5")
			fill(site, 5, "old", "June")
			site.Link("/", "/0", "/1", "/2", "/3", "/4", "/5")
			site.Set("/5", five)
			site.Set("/1", html("<p>this is page number 1 of the site</p><p>new", "June"))
			r.Refresh()
			if !daemon {
				whole.wantCount(1)
			}
			p := whole.next("changed /1")
			if !strings.Contains(p.Events[0].Diff, "-old\n+new\n") || !strings.Contains(p.Text, site.URL+"/1") {
				t.Errorf("the message is %+v", p)
			}
			templates.next("changed /1", "template /")

			site.Set("/2", html(`<p>this is page number 2 of the site</p><a href="/new">new</a> <a href="/dead">dead</a>`, "June"))
			site.Link("/new")
			site.Set("/3", testsite.Page{Redirect: "/4"})
			r.Refresh()
			whole.next("changed /2", "added /new", "moved /3", "finding /2 broken-link")
			one.next("changed /2", "finding /2 broken-link")
			r.Refresh()
			r.Stop()
			whole.wantCount(0)
		})
	}
}

func TestOneWorkerOfAClusterDelivers(t *testing.T) {
	t.Parallel()
	site, uri := testsite.New(t), mongotest.ReplicaSetURI(t)
	workers := []*Rig{(&Rig{Mongo: uri}).Begin(t), (&Rig{Mongo: uri}).Begin(t)}
	fill(site, 2, "old", "")
	workers[0].Ingest(site.URL)
	to := addWatch(workers[0], site, watch.AddRequest{})
	for _, r := range workers {
		r.Work(r.Index.Serve)
	}
	for i, r := range workers {
		site.Set(fmt.Sprint("/", i), html("new", ""))
		r.Refresh()
	}
	to.next("changed /0")
	to.next("changed /1")
	for _, r := range workers {
		r.Stop()
	}
	Equal(t, "requests", len(to.tried), 2)
}

type lockedBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(p)
}

func TestAFailingTargetLosesNothingAndHoldsUpNothing(t *testing.T) {
	var log lockedBuffer
	site, r := StartWith(t, observers.Options{Engine: percolator.Options{Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))}})
	fill(site, 3, "old", "")
	r.Ingest(site.URL)
	failing, healthy := addWatch(r, site, watch.AddRequest{}), addWatch(r, site, watch.AddRequest{})
	for i, status := range []int{http.StatusInternalServerError, http.StatusTemporaryRedirect} {
		failing.answer(status)
		site.Set(fmt.Sprint("/", i), html("new", ""))
		notices := r.Refresh().Notices
		if len(notices) != 1 || !strings.Contains(notices[0].Text, fmt.Sprint("answered ", status)) {
			t.Fatalf("the notices are %v", notices)
		}
		healthy.next(fmt.Sprint("changed /", i))
		r.Restart()
	}
	if _, err := watch.Test(r.Ctx, r.Index, watch.Request{ID: failing.ID}); err == nil {
		t.Error("a test of the failing target passed")
	}
	listed := List(r, watch.List, api.None{})
	Equal(t, "pending", listed[0].Pending, 2)
	if shown := AsJSON(listed) + AsJSON(r.Status()) + log.String(); strings.Contains(shown, secretPath) || strings.Contains(shown, failing.Secret[6:]) {
		t.Errorf("a secret shows in %s", shown)
	}
	r.WantDamageFound([]string{"outbox"}, func(_ percolator.Cell, how Damage) bool { return how == Altered })

	failing.answer(http.StatusOK)
	r.Work(r.Index.Serve)
	failing.next("changed /0")
	failing.next("changed /1")
	r.Eventually("the notice goes", func() bool { return len(r.Status().Notices) == 0 })
	ids := failing.tried // two failures, the test, and the two messages
	Equal(t, "ids", []bool{len(ids) == 5, ids[0] == ids[1], ids[0] == ids[3], ids[3] != ids[4]}, []bool{true, true, true, true})

	_, err := watch.Test(r.Ctx, r.Index, watch.Request{ID: healthy.ID})
	r.Must(err)
	healthy.next("test /")
	_, err = watch.Remove(r.Ctx, r.Index, watch.Request{ID: healthy.ID})
	r.Must(err)
	site.Set("/2", html("new", ""))
	r.Refresh()
	failing.next("changed /2")
	healthy.wantCount(0)
}

func TestOutagesAreToldOnce(t *testing.T) {
	site, r := StartWith(t, observers.Options{Fetch: observers.FetchOptions{Tries: 1}})
	fill(site, 6, "old", "")
	r.Ingest(site.URL)
	to := addWatch(r, site, watch.AddRequest{})
	for kind, status := range map[string]int{"down": http.StatusInternalServerError, "held": http.StatusNotFound} {
		for _, path := range site.Paths() {
			site.Set(path, testsite.Page{Status: status})
		}
		r.Refresh()
		r.Refresh()
		to.next(kind + " /")
		fill(site, 6, "old", "")
		r.Refresh()
		to.next("up /")
		to.wantCount(0)
	}
}

func TestAMessageIsBounded(t *testing.T) {
	site, r := Start(t)
	fill(site, 120, strings.Repeat("<p>old &lt;words&gt;", 400), "")
	r.Ingest(site.URL)
	to := addWatch(r, site, watch.AddRequest{})
	fill(site, 120, strings.Repeat("<p>new &lt;words&gt;", 400), "")
	r.RefreshWith(observers.Refresh{Accept: true})
	p := to.next()
	Equal(t, "events", []int{len(p.Events), p.More}, []int{100, 20})
	if diff := p.Events[0].Diff; !strings.Contains(diff, "-old <words>") || !strings.Contains(diff, "+new <words>") {
		t.Errorf("the diff is\n%s", diff)
	}
}

func TestEveryWatchesAPrice(t *testing.T) {
	site, r := Start(t)
	price := func(text string) {
		site.Set("/kettle/", html(`<p>a fine steel kettle with a whistle and a lid</p><b content="`+text+`">ask</b>`, ""))
	}
	site.Link("/", "/kettle")
	site.Set("/kettle", testsite.Page{Redirect: "/kettle/"})
	price("10")
	r.IngestWith(observers.Settings{Field: &[]string{"price=b@content"}}, site.URL)
	to := addWatch(r, site, watch.AddRequest{URL: "/kettle", Page: true, What: []history.Part{history.Fields}, Every: "1s"})
	site.TakeTraffic()
	r.Options.RecrawlMin = time.Minute / 10 // so that the schedule is looked at often
	r.Restart()
	r.Work(r.Index.Serve)
	price("<!channel> 12")
	p := to.next("edited /kettle/")
	Equal(t, "values", p.Events[0].Values, map[string]history.Pair{"price": {history.Text("10"), history.Text("<!channel> 12")}})
	if !strings.Contains(p.Text, `price: "10" → "&lt;!channel&gt; 12"`) {
		t.Errorf("the text is %s", p.Text)
	}
	Equal(t, "requests for another page", site.TakeTraffic().Requests["/"], 0)
}

func TestBadWatchesAreRefused(t *testing.T) {
	site, r := Start(t)
	site.Link("/")
	r.Ingest(site.URL)
	url, hook := api.URL(site.URL), site.URL+secretPath
	for cause, q := range map[string]watch.AddRequest{
		"must be a URL": {URL: url, Webhook: "ftp://127.0.0.1" + secretPath},
		"password":      {URL: url, Webhook: strings.Replace(hook, "//", "//me:pw@", 1)},
		"port":          {URL: url, Webhook: "http://127.0.0.1:99999" + secretPath},
		"every":         {URL: url, Webhook: hook, Every: "10ms"},
		"no site":       {URL: "https://example.com/", Webhook: hook},
		"not found":     {URL: url + "/absent", Page: true, Webhook: hook},
	} {
		if _, err := watch.Add(r.Ctx, r.Index, q); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), secretPath) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestAtomTellsTheSame(t *testing.T) {
	site, r := Start(t)
	type entry struct {
		ID      string `xml:"id"`
		Title   string `xml:"title"`
		Content string `xml:"content"`
	}
	read := func(q watch.AtomRequest, want ...string) []entry {
		t.Helper()
		var out bytes.Buffer
		r.Must(watch.Atom(r.Ctx, r.Index, q, &out))
		var feed struct {
			Entries []entry `xml:"http://www.w3.org/2005/Atom entry"`
		}
		r.Must(xml.Unmarshal(out.Bytes(), &feed))
		WantLines(t, site, feed.Entries, func(e entry) string { return strings.Join(strings.Fields(e.Title)[:2], " ") }, want...)
		return feed.Entries
	}
	fill(site, 3, "old", "May")
	r.Ingest(site.URL)
	read(watch.AtomRequest{})
	fill(site, 3, "old", "June")
	site.Set("/1", html(`&lt;script&gt; <a href="/new">x</a> <a href="/dead">y</a>`, "June"))
	site.Link("/new")
	r.Refresh()
	all := read(watch.AtomRequest{}, "changed /1", "added /new", "broken-link on")
	one := read(watch.AtomRequest{Page: api.URL(site.URL + "/1")}, "changed /1", "broken-link on")
	changed := one[slices.IndexFunc(one, func(e entry) bool { return strings.HasPrefix(e.Title, "changed") })]
	if !strings.Contains(changed.Content, "+&lt;script&gt;") || !slices.Contains(all, changed) {
		t.Errorf("the entry is %+v", changed)
	}
}
