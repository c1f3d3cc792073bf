//go:build linux

package endtoend

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers/watch"
)

func TestAKillBeforeDeliveryLosesNoWebhook(t *testing.T) {
	t.Parallel()
	type request struct{ id, body string }
	var hang atomic.Bool
	requests := make(chan request, 16)
	target := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		hangs := hang.Load()
		requests <- request{r.Header.Get("webhook-id"), string(body)}
		if hangs {
			<-r.Context().Done()
		}
	}))
	t.Cleanup(target.Close)
	next := func() request {
		await(t, "a webhook", func() bool { return len(requests) > 0 })
		return <-requests
	}
	site, ix := testsite.New(t), newIndex(t)
	site.Set("/", testsite.Page{Text: "first"})
	ix.run("ingest", site.URL)
	ix.run("watch", "add", site.URL, "--webhook", target.URL)

	hang.Store(true)
	d := ix.serve()
	for _, text := range []string{"second", "third"} {
		site.Set("/", testsite.Page{Text: text})
		ix.run("refresh")
	}
	unanswered := next()
	d.kill()

	hang.Store(false)
	defer ix.serve().stop()
	if again := next(); again != unanswered || !strings.Contains(again.body, "+second") {
		t.Fatalf("before the kill came %v, and after it %v", unanswered, again)
	}
	var p watch.Payload
	must(t, json.Unmarshal([]byte(next().body), &p))
	if len(p.Events) != 1 || !strings.Contains(p.Events[0].Diff, "-second\n+third") {
		t.Fatalf("the next message is %+v", p)
	}
}
