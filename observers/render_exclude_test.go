package observers_test

import (
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/internal/web/render"
	"example.com/percolator/observers"
	. "example.com/percolator/observers/internal/indextest"
)

func TestRenderingLoadsNothingThatIsExcluded(t *testing.T) {
	if _, err := render.Find(""); err != nil {
		t.Skip(err)
	}
	site, r := Start(t)
	site.Set("/", testsite.Page{Raw: `<main>shell</main><script src="/app.js"></script><script src="/ads.js"></script>`})
	for _, name := range []string{"app", "ads"} {
		site.Set("/"+name+".js", testsite.Page{Raw: `document.querySelector("main").append(" ` + name + `")`, Type: "text/javascript"})
	}
	for _, step := range []struct {
		exclude []string
		text    string
		asked   int
	}{{[]string{"ads"}, "shell app", 0}, {[]string{}, "shell app ads", 1}, {[]string{"ads"}, "shell app", 0}} {
		r.IngestWith(observers.Settings{Render: new(true), Include: &[]string{"/$"}, Exclude: &step.exclude}, site.URL)
		text, err := r.Index.Body(r.Ctx, site.URL, true)
		r.Must(err)
		Equal(t, "text", string(text), step.text)
		Equal(t, "requests for the script", site.TakeTraffic().Requests["/ads.js"], step.asked)
	}
}
