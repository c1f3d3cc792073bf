package fetch

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/percolator/internal/web/internal/webtest"
)

// sized serves /N as N bytes, with a length unless the query is "chunked". With "stall" it never sends the last.
func sized(w http.ResponseWriter, r *http.Request) {
	size := webtest.Must(strconv.Atoi(r.URL.Path[1:]))
	if !strings.Contains(r.URL.RawQuery, "chunked") {
		w.Header().Set("Content-Length", strconv.Itoa(size))
	}
	piece := bytes.Repeat([]byte{byte(size)}, min(size, 64<<10))
	for left := size - 1; left > 0; left -= len(piece) {
		if _, err := w.Write(piece[:min(left, len(piece))]); err != nil {
			return
		}
	}
	if strings.Contains(r.URL.RawQuery, "stall") {
		w.(http.Flusher).Flush()
		hang(w, r)
	}
	_, _ = w.Write(piece[:1])
}

func allGivenBack(t *testing.T, c *Client) {
	for i, tier := range tiers {
		webtest.Equal(t, fmt.Sprint("tier ", i, " is free"), c.memory.budgets[i].TryAcquire(tier.budget), true)
	}
	webtest.Equal(t, "the decoders are free", c.memory.windows.TryAcquire(maxWindows), true)
}

func TestBodiesStayWithinTheBudgetUntilReleased(t *testing.T) {
	t.Parallel()
	c := newClient(t, Options{Timeout: time.Minute})
	random := rand.New(rand.NewPCG(1, 2))
	sizes := []int{1, 100 << 10, 256<<10 - 1, 256 << 10, 1 << 20, 2<<20 + 1, 9 << 20}
	var wg sync.WaitGroup
	for range 8 {
		s := newSite(t, routes{"*": sized})
		for range 8 {
			size := sizes[random.IntN(len(sizes))]
			url := fmt.Sprint(s.URL, "/", size, []string{"", "?chunked"}[random.IntN(2)])
			wg.Go(func() {
				got := webtest.Must(c.Fetch(t.Context(), Request{URL: url, Named: true}))
				time.Sleep(5 * time.Millisecond) // as until a commit
				webtest.Equal(t, url, []int{len(got.Body), bytes.Count(got.Body, []byte{byte(size)})}, []int{size, size})
				got.Release()
				got.Release()
			})
		}
	}
	wg.Wait()

	s := newSite(t, routes{"*": sized})
	var held atomic.Int32
	for range 4 {
		wg.Go(func() {
			got := webtest.Must(c.Fetch(t.Context(), Request{URL: fmt.Sprint(s.URL, "/", 25<<20), Named: true}))
			defer got.Release()
			defer held.Add(-1)
			if n := held.Add(1); n > 2 || len(got.Body) != 25<<20 {
				t.Errorf("%d large bodies are held, one of %d bytes", n, len(got.Body))
			}
			time.Sleep(200 * time.Millisecond)
		})
	}
	wg.Wait()
	allGivenBack(t, c)
}

func TestSlowHostStarvesNoOther(t *testing.T) {
	t.Parallel()
	slow, fast := newSite(t, routes{"*": sized}), newSite(t, routes{"*": sized})
	c := newClient(t, Options{Timeout: time.Hour, Tries: 1, Politeness: Politeness{Connections: 30}})
	var wg sync.WaitGroup
	for i := range 30 {
		wg.Go(func() { get(t, c, slow.URL+[]string{"/200000?stall", "/1500000?stall", "/3000000?chunked,stall"}[i%3]) })
	}
	for slow.count("*") <= 30 {
		time.Sleep(time.Millisecond)
	}
	for _, target := range []string{"/1000", "/1000000", "/1000000?chunked", "/5000000", "/5000000?chunked"} {
		expect(t, get(t, c, fast.URL+target), OK, "")
	}
	slow.Listener.Close()
	slow.CloseClientConnections()
	wg.Wait()
	allGivenBack(t, c)
}

func TestEndlessBodyIsTooLarge(t *testing.T) {
	s := newSite(t, routes{"/": func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, strings.Repeat("x", 1<<16))
		}
	}, "/bomb": ok(encode("zstd", strings.Repeat("x", 4<<20)), "Content-Encoding", "zstd")})
	c := newClient(t, Options{MaxBody: 3 << 20})
	webtest.Equal(t, "too large", get(t, c, s.URL+"/").TooLarge && get(t, c, s.URL+"/bomb").TooLarge, true)
	allGivenBack(t, c)
}
