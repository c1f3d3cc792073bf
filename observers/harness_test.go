package observers

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net"
	"net/http"
	"net/textproto"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/feed"
	"example.com/percolator/store"
	"example.com/percolator/store/mongostore"
	"example.com/percolator/store/mongostore/mongotest"
	"example.com/percolator/store/pebblestore"
)

func TestMain(m *testing.M) { mongotest.Main(m) }

type page = testsite.Page

// rig is a running index, which is verified when its test ends.
type rig struct {
	*Index
	t       *testing.T
	ctx     context.Context
	options Options
	mongo   string     // the store's URI, if it is not Pebble
	disk    *vfs.MemFS // Pebble's disk, if its power can be cut
	dir     string
	store   store.Store
	stop    func()
	cursor  feed.Cursor
	damaged bool // on purpose, so that it cannot be verified
}

// start returns an empty site and an empty index, for a parallel test.
func start(t *testing.T) (*testsite.Site, *rig) { return startWith(t, Options{}) }

func startWith(t *testing.T, options Options) (*testsite.Site, *rig) {
	t.Parallel()
	return testsite.New(t), (&rig{options: options}).begin(t)
}

func (r *rig) begin(t *testing.T) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	r.t, r.ctx, r.dir = t, ctx, t.TempDir()
	r.open()
	t.Cleanup(func() {
		defer cancel()
		defer r.close()
		if !r.damaged && !t.Failed() {
			r.verify()
		}
	})
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) open() {
	var err error
	switch {
	case r.mongo != "":
		r.store, err = mongostore.Open(r.ctx, r.mongo)
	case r.disk != nil:
		r.store, err = pebblestore.Options{FS: r.disk}.Open("/store")
	default:
		r.store, err = pebblestore.Open(r.dir)
	}
	r.must(err)
	r.Index, err = Open(r.ctx, r.store, r.options)
	r.must(err)
	r.stop = func() {}
	r.work(r.Run)
}

// work replaces the workers.
func (r *rig) work(run func(context.Context) error) {
	r.stop()
	ctx, cancel := context.WithCancel(r.ctx)
	done := make(chan error)
	go func() { done <- run(ctx) }()
	r.stop = func() {
		cancel()
		r.stop = func() {}
		r.must(<-done)
	}
}

func (r *rig) close() {
	r.stop()
	r.must(r.Close())
	r.must(r.store.Close())
}

func (r *rig) restart() {
	r.close()
	r.open()
}

// cutPower restarts with only what had been synced.
func (r *rig) cutPower() {
	left := r.disk.CrashClone(vfs.CrashCloneCfg{})
	r.close()
	r.disk = left
	r.open()
}

func (r *rig) verify() {
	r.t.Helper()
	r.must(r.db.Wait(r.ctx))
	for _, d := range r.differences() {
		r.t.Errorf("verify: %+v", d)
	}
}

func (r *rig) differences() []Difference {
	r.t.Helper()
	return gather(r, func(emit func(Difference) error) error { return r.Verify(r.ctx, emit) })
}

func (r *rig) started(j Job, err error) Job {
	r.t.Helper()
	r.must(err)
	return j
}

func (r *rig) wait(j Job, err error) Outcome {
	r.t.Helper()
	outcome, err := r.Wait(r.ctx, r.started(j, err).ID)
	r.must(err)
	return outcome
}

func (r *rig) ingest(keys ...string) Outcome { return r.ingestWith(Settings{}, keys...) }

func (r *rig) ingestWith(given Settings, keys ...string) Outcome {
	r.t.Helper()
	return r.wait(r.Ingest(r.ctx, slices.Values(keys), given))
}

func (r *rig) refresh(keys ...string) Outcome { return r.wait(r.Refresh(r.ctx, keys)) }

func (r *rig) forget(keys ...string) { r.wait(r.Forget(r.ctx, keys)) }

func gather[T any](r *rig, query func(emit func(T) error) error) (all []T) {
	r.t.Helper()
	r.must(query(func(v T) error {
		all = append(all, v)
		return nil
	}))
	return all
}

// list gathers a query about one key or site.
func list[T any](r *rig, query func(context.Context, string, func(T) error) error, key string) []T {
	r.t.Helper()
	return gather(r, func(emit func(T) error) error { return query(r.ctx, key, emit) })
}

func (r *rig) page(key string) Page {
	r.t.Helper()
	p, err := r.Page(r.ctx, key)
	r.must(err)
	return p
}

func (r *rig) status() Status {
	status, err := r.Status(r.ctx)
	r.must(err)
	return status
}

func (r *rig) update(change func(*percolator.Tx)) {
	r.must(r.db.Update(r.ctx, func(tx *percolator.Tx) error {
		change(tx)
		return nil
	}))
}

// news returns the feed's records since the last call.
func (r *rig) news() []Change {
	r.t.Helper()
	changes := gather(r, func(emit func(Change) error) error { return r.Changes(r.ctx, ChangesQuery{Since: r.cursor}, emit) })
	if len(changes) > 0 {
		r.cursor = changes[len(changes)-1].Cursor
	}
	return changes
}

// wantLines compares a line for each item, without the site's origin, in any order.
func wantLines[T any](t *testing.T, site *testsite.Site, items []T, line func(T) string, want ...string) {
	t.Helper()
	var got []string
	for _, item := range items {
		got = append(got, strings.TrimSpace(strings.ReplaceAll(line(item), site.URL+"/", "/")))
	}
	if got, want := slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Fatalf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

func stateLine(p Page) string { return p.URL + " " + string(p.State) }

// wantPages takes the whole export as lines such as "/a ok".
func (r *rig) wantPages(site *testsite.Site, want ...string) {
	r.t.Helper()
	wantLines(r.t, site, list(r, r.ExportPages, ""), stateLine, want...)
}

// wantNews takes lines such as "added /a".
func (r *rig) wantNews(site *testsite.Site, want ...string) {
	r.t.Helper()
	wantLines(r.t, site, r.news(), func(c Change) string { return string(c.Kind) + " " + c.URL + " " + c.To }, want...)
}

func brokenLine(b BrokenTarget) string {
	line := string(b.Kind) + " " + b.URL + " from"
	for _, referrer := range b.Referrers {
		line += " " + referrer.From
	}
	return line
}

// wantBroken takes lines such as "page /gone from /a /b".
func (r *rig) wantBroken(site *testsite.Site, want ...string) {
	r.t.Helper()
	wantLines(r.t, site, list(r, r.Broken, ""), brokenLine, want...)
}

func (r *rig) wantState(key string, state State, reason string) {
	r.t.Helper()
	if p := r.page(key); p.State != state || !strings.Contains(p.Reason, reason) || reason == "" && p.Reason != "" {
		r.t.Fatalf("%s is %s (%s), want %s (%s)", key, p.State, p.Reason, state, reason)
	}
}

// wantRequests takes a path for each request since traffic was last taken, apart from those for robots.txt.
func wantRequests(t *testing.T, site *testsite.Site, want ...string) {
	t.Helper()
	var paths []string
	for path, n := range site.TakeTraffic().Requests {
		if path != robotsPath {
			paths = append(paths, slices.Repeat([]string{path}, n)...)
		}
	}
	wantLines(t, site, paths, func(path string) string { return path }, want...)
}

func asJSON[T any](v T) string {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if got, want := asJSON(got), asJSON(want); got != want {
		t.Fatalf("%s:\n got %s\nwant %s", what, got, want)
	}
}

// eventually waits for something that no job waits for.
func (r *rig) eventually(what string, done func() bool) {
	r.t.Helper()
	for !done() {
		if time.Sleep(5 * time.Millisecond); r.ctx.Err() != nil {
			r.t.Fatalf("never happened: %s", what)
		}
	}
}

func one(key string) iter.Seq[string] { return slices.Values([]string{key}) }

func (r *rig) visit(key string) (v visit) {
	r.update(func(tx *percolator.Tx) { v = visits.get(tx.Snapshot, key) })
	return v
}

// rawServer sends, for each request's target, what answer returns: a response from its status code on.
func rawServer(t *testing.T, answer func(target string) string) (origin string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			request := textproto.NewReader(bufio.NewReader(conn))
			line, _ := request.ReadLine()
			if _, err := request.ReadMIMEHeader(); err == nil {
				fmt.Fprint(conn, "HTTP/1.0 "+answer(strings.Fields(line)[1]))
			}
			conn.Close()
		}
	}()
	return "http://" + listener.Addr().String()
}

// hold keeps a site from answering for a path until release is called, or the request is given up.
func hold(site *testsite.Site, path string) (asked <-chan struct{}, release func()) {
	seen, released := make(chan struct{}), make(chan struct{})
	see := sync.OnceFunc(func() { close(seen) })
	site.Before(func(r *http.Request) {
		if r.URL.Path == path {
			see()
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
	})
	return seen, sync.OnceFunc(func() { close(released) })
}
