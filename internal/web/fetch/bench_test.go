package fetch

import (
	"net/http"
	"testing"
)

// BenchmarkConditionalFetch includes the server's share, which is about half.
func BenchmarkConditionalFetch(b *testing.B) {
	s := newSite(b, routes{"/": status(http.StatusNotModified)})
	c := newClient(b, Options{})
	b.ReportAllocs()
	b.SetParallelism(4)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if got, _ := c.Fetch(b.Context(), Request{URL: s.URL + "/", Validators: Validators{ETag: `"1"`}, Named: true}); got.Outcome != Unchanged {
				b.Errorf("got %+v", got)
			}
		}
	})
}
