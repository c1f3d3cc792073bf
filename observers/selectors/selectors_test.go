package selectors_test

import (
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/page"
)

func TestAFlagThatMatchesOnNoPageIsReported(t *testing.T) {
	site, r := Start(t)
	site.Link("/", "/a", "/notes.txt")
	site.Set("/notes.txt", testsite.Page{Raw: "text", Type: "text/plain"})
	site.Set("/a", testsite.Page{Raw: `<div id=body><p class=ad>buy</p><b>10</b></div>`})
	want := func(outcome observers.Outcome, flags ...string) {
		t.Helper()
		for i := range flags {
			flags[i] = "/ " + flags[i] + " matches nothing on any page"
		}
		for _, notices := range [][]page.Notice{outcome.Notices, r.Status().Notices} {
			WantLines(t, site, notices, func(n page.Notice) string { return n.Subject + " " + n.Text }, flags...)
		}
	}
	want(r.Ingest(site.URL))
	flags := observers.Settings{Main: &[]string{"#body"}, Noise: &[]string{".ad", ".banner"}, NoiseText: &[]string{`\d+ views`}, Field: &[]string{"price=b", "sku=i"}}
	want(r.IngestWith(flags, site.URL), "--noise '.banner'", `--noise-text '\d+ views'`, "--field 'sku=i'")
	Equal(t, "words without the noise", r.Page(site.URL+"/a").Words, new(1))
	r.WantDamageFound([]string{"selectors"}, nil)

	site.Set("/a", testsite.Page{Raw: `<p class="ad banner">buy</p><b>10</b><i>K1</i><p>3 views</p>`})
	want(r.Refresh(), "--main '#body'")
}
