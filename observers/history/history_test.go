package history_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/changes"
	"example.com/percolator/observers/history"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/store/mongostore/mongotest"
)

func TestMain(m *testing.M) { mongotest.Main(m) }

var tables = []string{"history versions", "history answers", "history log"}

func mark(r *Rig, name string) history.Moment {
	r.T.Helper()
	_, err := history.SetMark(r.Ctx, r.Index, history.MarkRequest{Name: name})
	r.Must(err)
	return history.Moment(name)
}

func at(url string, m history.Moment) history.AtRequest {
	return history.AtRequest{PageRequest: api.PageRequest{URL: api.URL(url)}, At: m}
}

func bodyAt(r *Rig, url string, m history.Moment) (string, error) {
	var body bytes.Buffer
	err := history.BodyAt(r.Ctx, r.Index, history.BodyRequest{AtRequest: at(url, m)}, &body)
	return body.String(), err
}

func wantBody(r *Rig, url string, m history.Moment, want string) {
	r.T.Helper()
	body, err := bodyAt(r, url, m)
	r.Must(err)
	Equal(r.T, fmt.Sprintf("%s at %s", url, m), body, want)
}

func wantCode(t *testing.T, err error, want api.Code) {
	t.Helper()
	if got, ok := errors.AsType[*api.Error](err); !ok || got.Code != want {
		t.Fatalf("got %v, want an error with the code %s", err, want)
	}
}

func diff(r *Rig, since history.Moment) []history.Difference {
	r.T.Helper()
	return List(r, history.Diff, history.DiffRequest{Since: since})
}

func wantDiff(r *Rig, site *testsite.Site, since history.Moment, want ...string) []history.Difference {
	r.T.Helper()
	found := diff(r, since)
	WantLines(r.T, site, found, func(d history.Difference) string {
		return strings.Join(append([]string{d.Headline()}, d.Details()...), "; ")
	}, want...)
	return found
}

func wantNews(r *Rig, site *testsite.Site, want ...string) {
	r.T.Helper()
	WantLines(r.T, site, r.News(), func(c changes.Change) string { return fmt.Sprint(c.Kind, " ", c.URL, " ", c.What) }, want...)
}

func countCells(r *Rig, table string) (cells, size int) {
	r.Update(func(tx *percolator.Tx) {
		for cell, value := range tx.Scan(percolator.Table(table)) {
			cells, size = cells+1, size+len(cell.Row)+len(value)
		}
	})
	return cells, size
}

func html(head, main, footer string) testsite.Page {
	return testsite.Page{Raw: "<!doctype html><head>" + head + "</head><body><main>" + main + "</main><footer>" + footer + "</footer>"}
}

// served is what the index and the site agreed on at a moment.
type served struct {
	moment  history.Moment
	records map[string]page.Record
	bodies  map[string]string
}

func capture(r *Rig, site *testsite.Site, m history.Moment) served {
	s := served{m, map[string]page.Record{}, map[string]string{}}
	for _, record := range r.Pages("") {
		if record.State == page.External || record.State == page.Skipped {
			continue
		}
		path := strings.TrimPrefix(record.URL, site.URL)
		record.Reason += site.Page(path).Redirect // that of a loop does not say where it leads
		s.records[record.URL] = record
		if record.Content != nil {
			s.bodies[record.URL] = site.Page(path).Body()
			Equal(r.T, "content of "+record.URL, *record.Content, fmt.Sprintf("%x", sha256.Sum256([]byte(s.bodies[record.URL]))))
		}
	}
	return s
}

func (then served) check(r *Rig, now served) {
	gist := func(p page.Record) string { return AsJSON([]any{p.State, p.Status, p.Content, p.Reason}) }
	var differ []string
	urls := maps.Clone(now.records)
	maps.Copy(urls, then.records)
	for url := range urls {
		want, existed := then.records[url]
		if gist(want) != gist(now.records[url]) {
			differ = append(differ, url)
		}
		got, err := history.RecordAt(r.Ctx, r.Index, at(url, then.moment))
		if !existed {
			if got.State != page.Orphan {
				wantCode(r.T, err, api.CodeNotFound)
			}
			continue
		}
		r.Must(err)
		Equal(r.T, fmt.Sprintf("%s at %s", url, then.moment), []any{got.State, got.Status, got.Content, got.Text, got.Title, got.Outlinks},
			[]any{want.State, want.Status, want.Content, want.Text, want.Title, want.Outlinks})
		if body, had := then.bodies[url]; had {
			wantBody(r, url, then.moment, body)
		}
	}
	var named []string
	for _, d := range diff(r, then.moment) {
		named = append(named, d.URL)
	}
	SameLines(r.T, "the model", named, differ)
}

// With a retention of a nanosecond only the marks keep anything, so every job prunes and stores deltas anew.
func TestMomentsGiveWhatTheSiteServed(t *testing.T) {
	for seed, retention := range []time.Duration{0, time.Nanosecond, 0, time.Nanosecond} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			options := observers.Options{Settings: page.Settings{HistoryRetention: retention}, Engine: percolator.Options{TwoPhase: seed >= 2}}
			site, r := StartWith(t, options)
			editAndRecall(r, site, uint64(seed), 7)
		})
	}
}

func TestMomentsOnMongoDB(t *testing.T) {
	t.Parallel()
	r := &Rig{Mongo: mongotest.ReplicaSetURI(t), Options: observers.Options{Settings: page.Settings{HistoryRetention: time.Nanosecond}}}
	editAndRecall(r.Begin(t), testsite.New(t), 4, 3)
}

func editAndRecall(r *Rig, site *testsite.Site, seed uint64, rounds int) {
	editor, random := testsite.Generate(site, seed, 14, 1), rand.New(rand.NewPCG(seed, 1))
	outcome := r.Ingest(site.URL)
	var moments []served
	for round := range rounds {
		if r.Options.HistoryRetention == 0 {
			moments = append(moments, capture(r, site, history.Moment(outcome.Job.ID.String())))
		}
		if round == 0 || random.IntN(2) == 0 {
			moments = append(moments, capture(r, site, mark(r, fmt.Sprint("round-", round))))
		}
		if random.IntN(4) == 0 {
			r.Restart()
		}
		for range 4 {
			r.T.Log(editor.Edit())
		}
		// An old page comes back, so that a stored body is live again.
		if len(moments) > 0 {
			if path := editor.AnyPath(); moments[0].bodies[site.URL+path] != "" && path != "/" {
				site.Set(path, testsite.Page{Raw: moments[0].bodies[site.URL+path]})
			}
		}
		outcome = r.RefreshWith(observers.Refresh{Accept: true})
	}
	if r.Options.HistoryRetention > 0 {
		time.Sleep(time.Second / 3) // the newest slot of the log must be over
		r.Refresh()
	}
	now := capture(r, site, "")
	for _, then := range moments {
		then.check(r, now)
	}
}

func TestTheFeedAndTheDiffSayWhatDiffers(t *testing.T) {
	site, r := Start(t)
	pages := func(v int) {
		pick := func(both ...string) string { return both[v] }
		site.Set("/main", html("", "<p>same</p><p>"+pick("old words", "new words")+"</p>", "f"))
		site.Set("/template", html("", "m", pick("one", "two")))
		site.Set("/links", html("", `<a href="`+pick("/main", "/meta")+`">get</a>`, "f"))
		site.Set("/meta", html(`<meta name=description content=`+pick("a", "b")+`>`, "m", "f"))
		site.Set("/title", html(`<title>`+pick("A", "B")+`</title>`, "m", "f"))
		site.Set("/field", html("", `<b data-price=`+pick("10", "12")+`>m</b>`, "f"))
		site.Set("/markup", html("", `<b class=`+pick("x", "y")+`>m</b>`, "f"))
		site.Set("/file", testsite.Page{Raw: pick("\x00\x01", "\x00\x02"), Type: "application/zip"})
		site.Set("/redirect", testsite.Page{Handler: func(w http.ResponseWriter, q *http.Request) { http.Redirect(w, q, "/main", []int{301, 308}[v]) }})
		site.Set("/header", testsite.Page{Handler: func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Robots-Tag", pick("all", "noindex"))
			fmt.Fprint(w, html("", "m", "f").Raw)
		}})
	}
	pages(0)
	site.Link("/", site.Paths()...)
	r.IngestWith(observers.Settings{Field: &[]string{"price=b@data-price"}}, site.URL)
	r.News()
	for _, table := range tables[:2] {
		cells, _ := countCells(r, table)
		Equal(t, "cells of a first crawl in "+table, cells, 0)
	}
	before := mark(r, "before")

	pages(1)
	job := r.Refresh().Job.ID
	cursor := r.Cursor
	wantNews(r, site, "changed /main main", "changed /template template", "edited /links links", "edited /meta meta", "changed /title meta",
		"edited /field fields", "changed /file main", "edited /redirect meta", "edited /header meta")
	filtered := List(r, changes.List, changes.Request{Since: &cursor, What: []history.Part{history.Main, history.Fields}})
	WantLines(t, site, filtered, func(c changes.Change) string { return fmt.Sprint(c.URL, " ", *c.Job == job) }, "/main true", "/field true", "/file true")
	wantDiff(r, site, before, "changed /main (main)", "changed /template (template)", "edited /links (links); link removed: /main; link added: /meta",
		`edited /meta (meta); description: "a" -> "b"`, `changed /title (meta); title: "A" -> "B"`, `edited /field (fields); price: "10" -> "12"`,
		"changed /file (main)", "edited /redirect (meta); status: 301 -> 308", "edited /header (meta); indexable: true -> false")

	d, err := history.DiffPage(r.Ctx, r.Index, history.PageDiffRequest{PageRequest: api.PageRequest{URL: api.URL(site.URL + "/main")}})
	r.Must(err)
	Equal(t, "diff", d.Diff[strings.Index(d.Diff, "@@"):], "@@ -1,2 +1,2 @@\n same\n-old words\n+new words\n")
	versions := OfPage(r, history.Versions, site.URL+"/markup")
	Equal(t, "versions", []any{len(versions), versions[0].Job, versions[0].What, versions[0].Content}, []any{2, job, history.What{}, r.Page(site.URL + "/markup").Content})
	wantBody(r, site.URL+"/markup", history.Moment(versions[1].Time.Format(time.RFC3339Nano)), html("", "<b class=x>m</b>", "f").Raw)

	r.WantDamageFound(tables, func(cell percolator.Cell, how Damage) bool { return how == Altered && cell.Table == tables[0] })

	pages(0)
	r.Refresh()
	wantDiff(r, site, before)
}

func TestATemplateEditIsOneRecord(t *testing.T) {
	site, r := Start(t)
	paths := []string{"/", "/a", "/b", "/c", "/d"}
	fill := func(footer string) {
		for _, path := range paths {
			site.Set(path, html("", "about "+path, `<p><a href=/a>a</a> <a href=/b>b</a> <a href=/c>c</a> <a href=/d>d</a><p>`+path+" "+footer))
		}
	}
	fill("built in May")
	r.Ingest(site.URL)
	before := mark(r, "may")
	fill(`built in June<p><a href="https://example.com/">shop</a>`)
	site.Set("/a", testsite.Page{Raw: strings.Replace(site.Page("/a").Raw, "about", "all about", 1)})
	site.Set("/b", testsite.Page{Raw: strings.Replace(site.Page("/b").Raw, "<main>", "<nav>a menu of its own</nav><main>", 1)})
	r.Refresh()
	const link = "; link added: https://example.com/"
	found := wantDiff(r, site, before, "template / (5 pages)"+link, "changed /a (main,template,links)"+link, "changed /b (template,links)"+link)
	if text := found[2].Diff; !strings.Contains(text, "built in May\n") || !strings.Contains(text, "+shop\n") {
		t.Errorf("the template's diff is\n%s", text)
	}
}

func TestAnotherWayOfReadingIsNoChange(t *testing.T) {
	site, r := Start(t)
	set := func(date string) {
		site.Set("/", html("", `<p>text</p><p class=date>`+date+`</p><p>seen 5 times</p><p id=price>10</p>`, "f"))
	}
	set("May")
	r.Ingest(site.URL)
	r.News()
	before := mark(r, "before")
	r.IngestWith(observers.Settings{NoiseText: &[]string{`seen \d+ times`}, Field: &[]string{"price=#price"}}, site.URL)
	Equal(t, "fields", r.Page(site.URL).Fields, map[string]string{"price": "10"})
	Equal(t, "bodies fetched", site.TakeTraffic().Bodies, 1)
	wantNews(r, site)
	wantDiff(r, site, before)
	Equal(t, "versions", len(OfPage(r, history.Versions, site.URL)), 1)

	// The flag and the edit come in one job.
	set("June")
	r.IngestWith(observers.Settings{Noise: &[]string{".date"}}, site.URL)
	wantNews(r, site, "changed / template")
	wantDiff(r, site, before, "changed / (template)")
}

func TestRetentionKeepsOnlyWhatMarksNeed(t *testing.T) {
	for _, daemon := range []bool{false, true} {
		t.Run(fmt.Sprint("daemon ", daemon), func(t *testing.T) {
			site, r := StartWith(t, observers.Options{Settings: page.Settings{HistoryRetention: time.Millisecond}})
			edit := func(n int) observers.Outcome {
				site.Set("/", html("", fmt.Sprint("version ", n), "f"))
				return r.Ingest(site.URL)
			}
			wantKept := func(n int) {
				r.Eventually(fmt.Sprint(n, " old versions are left"), func() bool {
					if !daemon {
						r.Refresh()
					}
					versions, _ := countCells(r, tables[0])
					answers, _ := countCells(r, tables[1])
					return versions == n && answers == n
				})
			}
			if daemon {
				r.Work(r.Index.Serve)
			}
			first := edit(0).Job.ID.String()
			edit(1)
			kept := mark(r, "kept")
			edit(2)
			edit(3)
			wantKept(1)
			wantBody(r, site.URL, kept, html("", "version 1", "f").Raw)
			wantDiff(r, site, kept, "changed / (main)")

			_, err := history.DeleteMark(r.Ctx, r.Index, history.MarkRequest{Name: "kept"})
			r.Must(err)
			wantKept(0)
			r.Options.HistoryRetention = time.Hour
			r.Restart()
			_, err = bodyAt(r, site.URL, history.Moment(first))
			wantCode(t, err, api.CodeExpired)
		})
	}
}

func TestAnEditCostsLittleSpace(t *testing.T) {
	site, r := Start(t)
	random, lines := rand.New(rand.NewPCG(1, 1)), make([]string, 1000)
	for i := range lines {
		lines[i] = fmt.Sprintf("<p>%x %x</p>", random.Uint64(), random.Uint64())
	}
	bodies := map[history.Moment]string{}
	for n := range 6 {
		// Far apart, so that only the dictionary can help.
		lines[10+n], lines[900+n] = "<p>edited</p>", "<p>edited too</p>"
		site.Set("/", html("", strings.Join(lines, "\n"), "f"))
		bodies[history.Moment(r.Ingest(site.URL).Job.ID.String())] = site.Page("/").Raw
	}
	for m, body := range bodies {
		wantBody(r, site.URL, m, body)
	}
	_, one := countCells(r, page.Bodies.Table)
	if _, old := countCells(r, tables[1]); old > one/10 {
		t.Errorf("five old versions take %d bytes, and the live one %d", old, one)
	}
}

func TestForgettingErasesTheHistory(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/orphan", "/excluded")
	for _, text := range []string{"one", "two"} {
		site.Set("/orphan", testsite.Page{Text: text})
		site.Set("/excluded", testsite.Page{Text: text})
		r.Ingest(site.URL)
	}
	before := mark(r, "before")
	site.Link("/", "/excluded")
	r.IngestWith(observers.Settings{Exclude: &[]string{"excluded"}}, site.URL)
	wantBody(r, site.URL+"/orphan", before, site.Page("/orphan").Body())
	Equal(t, "pages that differ", len(diff(r, before)), 3)

	r.Wait(r.Index.ForgetOrphans(r.Ctx, ""))
	r.Update(func(tx *percolator.Tx) {
		for _, table := range tables {
			for cell, value := range tx.Scan(percolator.Table(table)) {
				if all := cell.Row + string(value); strings.Contains(all, "/orphan") && !strings.HasPrefix(cell.Row, site.URL+"/\x00") || strings.Contains(all, "/excluded") {
					t.Errorf("%v is left", cell)
				}
			}
		}
	})
	Equal(t, "versions", len(OfPage(r, history.Versions, site.URL+"/excluded")), 0)
}

func TestMomentsAndNames(t *testing.T) {
	site, r := StartWith(t, observers.Options{Settings: page.Settings{HistoryRetention: 72 * time.Hour}})
	site.Link("/")
	r.Ingest(site.URL)
	yesterday := time.Now().Add(-24 * time.Hour)
	for _, m := range []string{"24h", " 2d ", "1d12h", yesterday.Format(time.DateOnly), yesterday.In(time.FixedZone("", 3600)).Format(time.RFC3339)} {
		wantDiff(r, site, history.Moment(m), "added /; state: none -> \"ok\"; status: none -> 200")
	}
	for m, code := range map[history.Moment]api.Code{
		"4d": api.CodeExpired, "0001-01-01": api.CodeExpired, "2999-01-01": api.CodeInvalid, "-1h": api.CodeInvalid, "a b": api.CodeInvalid, "absent": api.CodeNotFound,
	} {
		_, err := bodyAt(r, site.URL, m)
		wantCode(t, err, code)
	}
	for _, name := range []string{"24h", "2026-01-01", "0198a3c2-7a10-7c3e-9d55-0123456789ab", "", "two words", strings.Repeat("a", 101)} {
		_, err := history.SetMark(r.Ctx, r.Index, history.MarkRequest{Name: name})
		wantCode(t, err, api.CodeInvalid)
	}
	mark(r, "v1.0")
	mark(r, "next")
	mark(r, "v1.0")
	marks := List(r, history.Marks, api.None{})
	Equal(t, "marks", []any{len(marks), marks[0].Name}, []any{2, "next"})
}

func TestAMigratedStoresHistoryBeginsThen(t *testing.T) {
	t.Parallel()
	r, before := &Rig{T: t, Dir: t.TempDir()}, time.Now()
	r.Must(os.CopyFS(r.Dir, os.DirFS("../testdata/format-1/store")))
	r.Begin(t)
	pages := r.Pages("")
	url := pages[slices.IndexFunc(pages, func(p page.Record) bool { return p.Content != nil })].URL
	_, err := bodyAt(r, url, history.Moment(before.Format(time.RFC3339Nano)))
	wantCode(t, err, api.CodeExpired)
	body, err := r.Index.Body(r.Ctx, url, false)
	r.Must(err)
	wantBody(r, url, mark(r, "upgraded"), string(body))
	Equal(t, "differences", len(diff(r, "upgraded")), 0)
}
