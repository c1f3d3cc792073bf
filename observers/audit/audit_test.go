package audit_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/audit"
	"example.com/percolator/observers/history"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

var everything = observers.Settings{CheckAssets: new(true), Sitemaps: new(true)}

func now() history.Moment { return history.Moment(time.Now().Format(time.RFC3339Nano)) }

// sound returns a page that no rule finds fault with, before the replacements.
func sound(path string, replacements ...string) testsite.Page {
	html := strings.ReplaceAll(`<title>Title of @</title><meta name=description content="About @"><!--head-->
<h1 id=top-heading>Heading</h1><p>The five words of @</p>
<!--body-->`, "@", path)
	return testsite.Page{Raw: strings.NewReplacer(replacements...).Replace(html)}
}

func withBody(path, body string) testsite.Page { return sound(path, "<!--body-->", body) }

func withHead(path, head string) testsite.Page { return sound(path, "<!--head-->", head) }

func linking(path string, links ...string) testsite.Page {
	return withBody(path, "<a href="+strings.Join(links, "></a><a href=")+"></a>")
}

func found(to string) testsite.Page {
	return testsite.Page{Handler: func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, to, http.StatusFound) }}
}

type pages = map[string]testsite.Page

// regression is a deploy that breaks one rule. Each has a folder of its own, which stands for "~".
type regression struct {
	rule          string
	before, after pages // the page "~/" is linked from the home page, and those with content are in the sitemap
	unlisted      string
	want          []string // page, target, line and cause
}

func regressions() []regression {
	plain := pages{"~/": sound("~/")}
	pair := pages{"~/": linking("~/", "~/b#top-heading"), "~/b": sound("~/b")}
	edit := func(p testsite.Page) pages { return pages{"~/": p} }
	const toB = `<link rel=alternate hreflang=de href=~/b>`
	translated := pages{"~/": sound("~/", "<!--head-->", toB, "<!--body-->", "<a href=~/b></a>"), "~/b": withHead("~/b", `<link rel=alternate hreflang=en href=~/>`)}
	return []regression{
		{"broken-link", pair, pages{"~/b": {Status: 404}}, "~/b", []string{"~/ ~/b 3 ~/b"}},
		{"broken-anchor", pair, pages{"~/b": sound("~/b", "top-heading", "renamed")}, "", []string{"~/ ~/b#top-heading 3 ~/b"}},
		{"broken-asset", pages{"~/": withBody("~/", `<img alt="" src=~/i>`), "~/i": {Raw: "GIF", Type: "image/gif"}}, pages{"~/i": {Status: 404, Type: "image/gif"}}, "", []string{"~/ ~/i 3 ~/i"}},
		{"malformed-link", plain, edit(linking("~/", "http://[")), "", []string{"~/ http://[ 3 ~/"}},
		{"canonical-broken", plain, edit(withHead("~/", "<link rel=canonical href=~/404>")), "~/", []string{"~/ ~/404 1 ~/"}},
		{"hreflang-broken", plain, edit(withHead("~/", toB)), "", []string{"~/ ~/b 1 ~/"}},
		{"soft-404", plain, edit(sound("~/", "Heading", "Oops! Page not found.")), "", []string{"~/   ~/"}},
		{"noindex", plain, edit(withHead("~/", "<meta name=robots content=noindex>")), "~/", []string{"~/   ~/"}},
		{"canonical-elsewhere", plain, edit(withHead("~/", "<link rel=canonical href=/>")), "~/", []string{"~/ / 1 ~/"}},
		{"title-missing", plain, edit(sound("~/", "Title of ~/", "")), "", []string{"~/   ~/"}},
		{"title-duplicate", pair, pages{"~/b": sound("~/b", "Title of ~/b", "Title of ~/")}, "", []string{"~/   ~/b", "~/b   ~/b"}},
		{"description-missing", plain, edit(sound("~/", "About ~/", "")), "", []string{"~/   ~/"}},
		{"h1-missing", plain, edit(sound("~/", "h1", "h2")), "", []string{"~/   ~/"}},
		{"redirect-chain", pair, pages{"~/b": {Redirect: "~/c"}, "~/c": {Redirect: "/"}}, "~/b", []string{"~/ ~/b 3 ~/b"}},
		{"temporary-redirect", pair, pages{"~/b": found("/")}, "~/b", []string{"~/ ~/b 3 ~/b"}},
		{"duplicate-content", pair, pages{"~/b": sound("~/b", "words of ~/b", "words of ~/")}, "", []string{"~/   ~/b", "~/b   ~/b"}},
		{"hreflang-no-return", translated, pages{"~/b": sound("~/b")}, "", []string{"~/ ~/b 1 ~/b"}},
		{"sitemap-not-indexable", plain, pages{"~/never": {Status: 404}}, "", []string{"~/never   /map.xml"}},
		{"no-inlinks", pair, plain, "", []string{"~/b   ~/"}},
		{"link-to-redirect", pair, pages{"~/b": {Redirect: "/"}}, "~/b", []string{"~/ ~/b 3 ~/b"}},
		{"description-duplicate", pair, pages{"~/b": sound("~/b", "About ~/b", "About ~/")}, "", []string{"~/   ~/b", "~/b   ~/b"}},
		{"image-alt-missing", plain, edit(withBody("~/", "<img src=/>")), "", []string{"~/  3 ~/"}},
		{"not-in-sitemap", plain, nil, "~/", []string{"~/   /map.xml"}},
		{"deep-page", pages{
			"~/": linking("~/", "~/2", "~/5"), "~/2": linking("~/2", "~/3"), "~/3": linking("~/3", "~/4"), "~/4": linking("~/4", "~/5"), "~/5": sound("~/5"),
		}, edit(linking("~/", "~/2")), "", []string{"~/5   ~/"}},
		{"needs-rendering", edit(sound("~/", "h1", "h2")), edit(testsite.Page{Raw: `<title>App</title><meta name=description content=App><div id=app></div><script>start()</script>`}), "", []string{"~/   ~/"}},
	}
}

// deploy puts the site as it is before all the regressions, or after.
func deploy(site *testsite.Site, after bool) {
	for _, path := range site.Paths() {
		site.Delete(path)
	}
	var folders []string
	listed := []string{site.URL + "/"}
	for i, c := range regressions() {
		own := strings.NewReplacer("~", fmt.Sprint("/", i)).Replace
		folders = append(folders, own("~/"))
		for _, version := range []pages{c.before, c.after}[:map[bool]int{false: 1, true: 2}[after]] {
			for path, p := range version {
				if p.Type == "" && p.Redirect == "" && (path != c.unlisted || !after) {
					listed = append(listed, site.URL+own(path))
				}
				p.Raw, p.Redirect = own(p.Raw), own(p.Redirect)
				site.Set(own(path), p)
			}
		}
	}
	site.Set("/", linking("/", folders...))
	site.Set(testsite.RobotsPath, testsite.Page{Raw: "Sitemap: " + site.URL + "/map.xml"})
	site.Set("/map.xml", testsite.Sitemap(listed...))
}

func line(f audit.Finding) string {
	at := ""
	if f.Line != nil {
		at = fmt.Sprint(*f.Line)
	}
	return fmt.Sprint(f.Status, " ", f.Rule, " ", f.URL, " ", f.TargetURL(), " ", at, " ", f.Cause)
}

func since(r *Rig, moment history.Moment) []audit.Finding {
	return List(r, audit.List, audit.Request{Since: moment})
}

func identity(f audit.Finding) string { return f.Rule + " " + f.URL + " " + f.TargetURL() }

func identities(findings []audit.Finding, keep func(audit.Finding) bool) (all []string) {
	for _, f := range findings {
		if keep(f) {
			all = append(all, identity(f))
		}
	}
	return all
}

func having(status audit.Status) func(audit.Finding) bool {
	return func(f audit.Finding) bool { return f.Status == status }
}

func TestADeployWithOneRegressionForEachRule(t *testing.T) {
	site, r := Start(t)
	deploy(site, false)
	r.IngestWith(everything, site.URL+"/")
	before := now()
	deploy(site, true)
	r.Refresh()

	var want []string
	tested := []string{"mixed-content"} // it needs https, which the tests of `check` have
	for i, c := range regressions() {
		tested = append(tested, c.rule)
		for _, finding := range c.want {
			want = append(want, "new "+c.rule+" "+strings.ReplaceAll(finding, "~", fmt.Sprint("/", i)))
		}
	}
	Equal(t, "rules tested", len(tested), len(audit.Rules))
	broke := since(r, before) // the audit's first use
	WantLines(t, site, broke, line, want...)
	r.Verify()

	deployed := now()
	deploy(site, false)
	r.Refresh()
	mended := since(r, deployed)
	SameLines(t, "the deploy", identities(mended, having(audit.Fixed)), identities(broke, having(audit.New)))
	Equal(t, "findings since the deploy", len(mended), len(broke))
	WantLines(t, site, since(r, before), line)
	WantLines(t, site, since(r, ""), line, "h1-missing /24/")
}

func TestSinceAMarkAndAJob(t *testing.T) {
	site, r := Start(t)
	site.Set("/", sound("/"))
	job := r.Ingest(site.URL + "/").Job
	_, err := history.SetMark(r.Ctx, r.Index, history.MarkRequest{Name: "before"})
	r.Must(err)
	site.Set("/", linking("/", "/404"))
	r.Refresh()
	for _, moment := range []history.Moment{"before", history.Moment(job.ID.String()), "1h"} {
		WantLines(t, site, since(r, moment), line, "new broken-link / /404 3 /")
	}
}

func TestHeadersCountInRecordsAndFindings(t *testing.T) {
	site, r := Start(t)
	body := "<html lang=en>" + sound("/").Raw
	site.Set("/", testsite.Page{Handler: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Robots-Tag", "noindex")
		w.Header().Set("Link", `</main>; rel=canonical, </de>; rel=alternate; hreflang=de`)
		fmt.Fprint(w, body)
	}})
	site.Set("/main", sound("/main"))
	site.Set(testsite.RobotsPath, testsite.Page{Raw: "Sitemap: " + site.URL + "/map.xml"})
	site.Set("/map.xml", testsite.Sitemap(site.URL+"/"))
	r.IngestWith(everything, site.URL+"/")
	p := r.Page(site.URL + "/")
	Equal(t, "texts", []string{p.Description, p.H1, p.Lang, *p.Canonical, p.Hreflang["de"], *p.ContentType},
		[]string{"About /", "Heading", "en", site.URL + "/main", site.URL + "/de", "text/html; charset=utf-8"})
	Equal(t, "bytes and words", []int{*p.Bytes, *p.Words}, []int{len(body), 6})
	Equal(t, "flags", []bool{p.Indexable, p.InSitemap, p.ResponseMS != nil}, []bool{false, true, true})
	WantLines(t, site, since(r, ""), line, "noindex /", "canonical-elsewhere / /main", "hreflang-broken / /de", "sitemap-not-indexable /")

	site.Delete("/main")
	r.Refresh()
	WantLines(t, site, List(r, audit.List, audit.Request{Rule: []string{"canonical-broken"}}), line, "canonical-broken / /main")
}

func TestOnlyAnApologyIsASoft404(t *testing.T) {
	site, r := Start(t)
	var paths, want []string
	for title, is := range map[string]bool{
		"404": true, "Error 404 (Not Found)": true, "Acme | Page not found": true, "Sorry, we couldn’t find that page.": true, "Seite nicht gefunden – Acme": true,
		"Handling 404 errors": false, "FileNotFoundException": false, "Lost and found": false, "Why a page is not found": false, "RFC 4042": false,
	} {
		path := fmt.Sprint("/", len(paths))
		paths = append(paths, path)
		site.Set(path, testsite.Page{Raw: "<title>" + title + "</title>"})
		if is {
			want = append(want, "soft-404 "+path)
		}
	}
	site.Link("/", paths...)
	r.Ingest(site.URL + "/")
	WantLines(t, site, List(r, audit.List, audit.Request{Rule: []string{"soft-404"}}), line, want...)
}

func TestVerifyFindsDamage(t *testing.T) {
	site, r := Start(t)
	site.Set("/", linking("/", "/404"))
	r.Ingest(site.URL + "/")
	since(r, "")
	r.WantDamageFound(audit.Feature.Tables, nil)
}

func TestAnOutageBreaksNoLink(t *testing.T) {
	site, r := StartWith(t, observers.Options{Fetch: observers.FetchOptions{Tries: 1}})
	site.Set("/", linking("/", "/a"))
	site.Set("/a", linking("/a", "/"))
	r.Ingest(site.URL + "/")
	before := now()
	site.Set("/a", testsite.Page{Status: 500})
	r.Refresh()
	WantLines(t, site, since(r, before), line, "new broken-link / /a 3 /a")
	site.Set("/", testsite.Page{Status: 500})
	r.Refresh()
	WantLines(t, site, since(r, before), line)
}

func TestNewErrorsAreToldOnce(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/a", "/old")
	site.Link("/a")
	r.Ingest(site.URL + "/")
	cursor := time.Now()
	site.Delete("/a")
	r.Refresh()
	for _, want := range [][]string{{"new broken-link / /a  /a"}, nil} {
		r.Must(r.Index.ViewSite(r.Ctx, "", func(s *percolator.Snapshot, in page.Selection) error {
			var errors []audit.Finding
			errors, cursor = audit.NewErrors(s, in, cursor)
			WantLines(t, site, errors, line, want...)
			return nil
		}))
	}
}

func TestThePastIsPrunedAndErased(t *testing.T) {
	site, r := Start(t)
	kept := func() (cells int) {
		r.Update(func(tx *percolator.Tx) {
			cells = 0
			for range tx.Scan(percolator.RowPrefix("audit past", site.URL+"/a")) {
				cells++
			}
		})
		return cells
	}
	refresh := func(path string, links ...string) {
		site.Link(path, links...)
		r.Refresh()
	}
	site.Link("/", "/a", "/b")
	site.Link("/a")
	r.Ingest(site.URL + "/")
	Equal(t, "kept by a first crawl", kept(), 0)
	refresh("/a", "/")
	Equal(t, "kept by an edit", kept(), 2)

	r.Options.HistoryRetention = time.Nanosecond
	r.Restart()
	for i := range 8 {
		refresh("/b", fmt.Sprint("/b#", i))
	}
	Equal(t, "kept past the retention", kept(), 0)

	r.Options.HistoryRetention = 0
	r.Restart()
	refresh("/")
	r.Wait(r.Index.ForgetOrphans(r.Ctx, ""))
	Equal(t, "kept of what was forgotten", kept(), 0)
}

// anyPage returns a page with a few faults, drawn from so few that pages often share one.
func anyPage(random *rand.Rand, anyPath func() string) testsite.Page {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	switch random.IntN(12) {
	case 0:
		return testsite.Page{Status: 404}
	case 1:
		return testsite.Page{Redirect: anyPath() + pick("", "", "#x")}
	case 2:
		return found(anyPath())
	}
	html := fmt.Sprintf(`<title>%s</title><meta name=description content="%s">%s<p id=%s>five words that end in %s`,
		pick("", "a", "b", "c", "d"), pick("", "a", "b", "c"),
		pick("", "", "", "<meta name=robots content=noindex>", "<link rel=canonical href="+anyPath()+">", "<link rel=alternate hreflang=de href="+anyPath()+">"),
		pick("x", "y"), pick("a", "b", "c", "d"))
	for range random.IntN(4) {
		html += pick("<a href=", "<a href=", "<a href=", "<img src=") + anyPath() + pick("", "#x", "#y") + "></a>"
	}
	return testsite.Page{Raw: html}
}

// Whatever the edits, the audit equals a fresh store's, and what it says of any earlier moment is the difference from what a fresh store had then.
func TestTheAuditEqualsAFreshOnesNowAndAtEveryMoment(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			site, r := Start(t)
			random := rand.New(rand.NewPCG(seed, 0))
			anyPath := func() string { return fmt.Sprint("/", random.IntN(9)) }
			edit := func() {
				switch random.IntN(8) {
				case 0:
					site.Set("/", linking("/", anyPath(), anyPath(), anyPath(), anyPath()))
				case 1:
					site.Set("/map.xml", testsite.Sitemap([]string{site.URL + anyPath(), site.URL + anyPath(), site.URL + anyPath()}[:random.IntN(4)]...))
				default:
					site.Set(anyPath(), anyPage(random, anyPath))
				}
			}
			site.Set(testsite.RobotsPath, testsite.Page{Raw: "Sitemap: " + site.URL + "/map.xml"})
			site.Set("/", linking("/", "/0", "/1", "/2"))
			for range 25 {
				edit()
			}
			audits := map[history.Moment][]string{now(): nil}
			r.IngestWith(everything, site.URL+"/")
			for round := range 6 {
				fresh := (&Rig{}).Begin(t)
				fresh.IngestWith(everything, site.URL+"/")
				want := since(fresh, "")
				wantSameErrors(fresh, want)
				present := identities(want, having(""))
				audits[now()] = present
				if round >= 2 { // so that some moments come before the first use
					SameLines(t, "a fresh store", identities(since(r, ""), having("")), present)
					for moment, then := range audits {
						differences := since(r, moment)
						Equal(t, "new", Only(identities(differences, having(audit.New)), nil), Only(present, then))
						Equal(t, "fixed", Only(identities(differences, having(audit.Fixed)), nil), Only(then, present))
					}
				}
				for range 1 + random.IntN(5) {
					edit()
				}
				r.RefreshWith(observers.Refresh{Accept: true})
			}
		})
	}
}

func wantSameErrors(r *Rig, findings []audit.Finding) {
	isError := func(f audit.Finding) bool { return f.Severity == audit.Error }
	r.Update(func(tx *percolator.Tx) {
		SameLines(r.T, "the stored findings", identities(audit.Errors(tx.Snapshot), isError), identities(findings, isError))
	})
}
