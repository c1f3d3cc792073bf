package percolator_test

import (
	"context"
	"errors"
	"flag"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/percolator/percolator"
	"example.com/percolator/store"
	"example.com/percolator/store/mongostore"
	"example.com/percolator/store/mongostore/mongotest"
	"example.com/percolator/store/pebblestore"
)

// long selects the long mode of the seeded tests.
var long = os.Getenv("PERCOLATOR_LONG") != ""

func TestMain(m *testing.M) {
	// Most tests wait on leases and round trips, not on a processor.
	_ = flag.Set("test.parallel", "6")
	mongotest.Main(m)
}

// path is one way to commit.
type path struct {
	name    string
	options percolator.Options
	shared  bool
}

var (
	oneStep  = path{name: "one-step"}
	twoPhase = path{name: "two-phase", options: percolator.Options{TwoPhase: true}}
	large    = path{name: "large", options: percolator.Options{BatchBytes: 1}}
	shared   = path{name: "shared", shared: true}
	mongoDB  = path{name: "mongodb", shared: true}

	everyPath    = []path{oneStep, twoPhase, large, shared, mongoDB}
	pebblePaths  = []path{oneStep, twoPhase, large, shared}
	lockingPaths = []path{twoPhase, large, shared, mongoDB}
	stampedPaths = []path{twoPhase, shared, mongoDB} // each snapshot has a timestamp of its own
	sharedPaths  = []path{shared, mongoDB}
)

// world is one test's store, and the options that its processes open it with.
type world struct {
	*testing.T
	path
	ctx   context.Context
	store store.Store
}

// on runs a test on each of paths.
func on(t *testing.T, paths []path, test func(*world)) {
	t.Parallel()
	for _, p := range paths {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			test(newWorld(t, p))
		})
	}
}

func newWorld(t *testing.T, p path) *world {
	w := &world{T: t, path: p}
	if p.name == mongoDB.name {
		w.store = mongoRegion(t)
	} else {
		st, err := pebblestore.Open(t.TempDir())
		w.must(err)
		t.Cleanup(func() { w.must(st.Close()) })
		w.store = st
	}
	patience := 2 * time.Minute
	if long {
		patience = time.Hour
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	w.ctx = ctx
	w.options.Log = slog.New(slog.DiscardHandler)
	w.options.Workers = 3
	w.options.Lease = 5 * time.Second
	return w
}

// shortLease is for tests that wait one out. They must hold even if it lapses by chance.
func (w *world) shortLease() {
	if w.options.Lease = 300 * time.Millisecond; w.name == mongoDB.name {
		w.options.Lease = time.Second
	}
}

// scaled cuts a quick test's size down where each step is a round trip.
func (w *world) scaled(n int) int {
	if w.name == mongoDB.name && !long {
		return n / 10
	}
	return n
}

// process is a DB whose store can be made to fail.
type process struct {
	*percolator.DB
	*faults
	w *world
}

func (w *world) open(observers ...percolator.Observer) *process {
	w.Helper()
	f := &faults{Store: w.store}
	var st store.Store = f
	if !w.shared {
		st = exclusiveFaults{f}
	}
	db, err := w.options.Open(w.ctx, st, observers...)
	w.must(err)
	p := &process{db, f, w}
	w.Cleanup(p.close)
	return p
}

// pair returns two processes where the store can have two, and otherwise one twice.
func (w *world) pair(observers ...percolator.Observer) (a, b *process) {
	if a = w.open(observers...); w.shared {
		return a, w.open(observers...)
	}
	return a, a
}

func (p *process) close() {
	_ = p.Close() // it fails if the store was cut off
	p.late.Wait()
}

// kill ends the process without a word to the store.
func (p *process) kill() {
	p.dead.Store(true)
	p.close()
}

// start runs the workers until the process closes.
func (p *process) start() *process {
	go func() { _ = p.Run(p.w.ctx) }()
	return p
}

func (p *process) update(change func(tx *percolator.Tx)) {
	p.w.Helper()
	p.updateIn(p.w.ctx, change)
}

func (p *process) updateIn(ctx context.Context, change func(tx *percolator.Tx)) {
	p.w.Helper()
	p.w.must(despiteExpiry(func() error {
		return p.UpdateNoSync(ctx, func(tx *percolator.Tx) error { change(tx); return nil })
	}))
}

func (p *process) try(ctx context.Context, change func(tx *percolator.Tx)) error {
	return p.Try(ctx, func(tx *percolator.Tx) error { change(tx); return nil })
}

func (p *process) view(read func(s *percolator.Snapshot)) {
	p.w.Helper()
	p.w.must(despiteExpiry(func() error {
		return p.View(p.w.ctx, func(s *percolator.Snapshot) error { read(s); return nil })
	}))
}

func (p *process) wait(tags ...percolator.Tag) {
	p.w.Helper()
	p.w.must(despiteExpiry(func() error { return p.Wait(p.w.ctx, tags...) }))
}

// despiteExpiry tries again if a busy machine let a short lease lapse.
func despiteExpiry(do func() error) (err error) {
	for range 5 {
		if err = do(); !errors.Is(err, percolator.ErrExpired) {
			break
		}
	}
	return err
}

func (p *process) set(c percolator.Cell, value string) {
	p.w.Helper()
	p.update(func(tx *percolator.Tx) { tx.Set(c, []byte(value)) })
}

// want checks a cell's value, with "" for an absent one.
func (p *process) want(c percolator.Cell, want string) {
	p.w.Helper()
	var got []byte
	p.view(func(s *percolator.Snapshot) { got = s.Get(c) })
	if string(got) != want {
		p.w.Fatalf("%v is %.40q, want %.40q", c, got, want)
	}
}

func (p *process) count(table string) (n int) {
	p.w.Helper()
	p.view(func(s *percolator.Snapshot) { n = cellsIn(s, table) })
	return n
}

func cellsIn(s *percolator.Snapshot, table string) (n int) {
	for range s.Scan(percolator.Table(table)) {
		n++
	}
	return n
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) wantError(err, want error) {
	w.Helper()
	if !errors.Is(err, want) {
		w.Fatalf("got the error %v, want %v", err, want)
	}
}

func wantEqual[T comparable](w *world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for !holds() {
		if w.ctx.Err() != nil {
			w.Fatal("gave up waiting until", what)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// keys lists the stored records that begin with one of the bytes of kinds, except the format's own.
func (w *world) keys(kinds string) (keys []string) {
	w.Helper()
	for _, kind := range []byte(kinds) {
		for lo, more := string(kind), true; more; {
			var records []store.Record
			var err error
			records, more, err = w.store.Scan(w.ctx, lo, string(kind+1), 1000)
			w.must(err)
			for _, r := range records {
				lo = r.Key + "\x00"
				if !strings.HasPrefix(r.Key, "c_format\x00") {
					keys = append(keys, r.Key)
				}
			}
		}
	}
	return keys
}

// collectUntil has processes collect garbage until the cells, chunks and journals are so many records.
func (w *world) collectUntil(records int, processes ...*process) {
	w.Helper()
	w.eventually("the garbage is gone", func() bool {
		for _, p := range processes {
			w.must(p.Collect(w.ctx))
		}
		return len(w.keys("cdt")) == records
	})
}

func at(row string) percolator.Cell { return percolator.Cell{Table: "t", Row: row} }

var cellX, cellY = at("x"), at("y")

func numberIn(s *percolator.Snapshot, c percolator.Cell) int {
	n, _ := strconv.Atoi(string(s.Get(c))) // an absent cell is 0
	return n
}

func addTo(tx *percolator.Tx, c percolator.Cell, n int) {
	tx.Set(c, []byte(strconv.Itoa(numberIn(tx.Snapshot, c)+n)))
}

func setBoth(value string) func(*percolator.Tx) {
	return func(tx *percolator.Tx) {
		tx.Set(cellX, []byte(value))
		tx.Set(cellY, []byte(value))
	}
}

var mongo struct {
	sync.Mutex
	store   store.Store
	regions atomic.Int32
}

// lasting keeps the database for all tests, since sharding a new one is slow.
type lasting struct{ testing.TB }

func (lasting) Cleanup(func()) {}

func mongoRegion(t *testing.T) store.Store {
	mongo.Lock()
	defer mongo.Unlock()
	if mongo.store == nil {
		uri := mongotest.ReplicaSetURI
		if long {
			uri = mongotest.URI
		}
		st, err := mongostore.Open(t.Context(), uri(lasting{t}))
		if err != nil {
			t.Fatal(err)
		}
		mongo.store = st
	}
	return region{mongo.store, strconv.Itoa(int(mongo.regions.Add(1))) + "/"}
}

// region is the keys of a store that begin with prefix.
type region struct {
	store.Store
	prefix string
}

func (r region) Get(ctx context.Context, keys []string) ([][]byte, error) {
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i] = r.prefix + keys[i]
	}
	return r.Store.Get(ctx, keys)
}

func (r region) Scan(ctx context.Context, lo, hi string, limit int) ([]store.Record, bool, error) {
	records, more, err := r.Store.Scan(ctx, r.prefix+lo, r.prefix+hi, limit)
	for i := range records {
		records[i].Key = records[i].Key[len(r.prefix):]
	}
	return records, more, err
}

func (r region) Apply(ctx context.Context, writes []store.Write) ([]store.Outcome, error) {
	writes = slices.Clone(writes)
	for i := range writes {
		writes[i].Key = r.prefix + writes[i].Key
	}
	return r.Store.Apply(ctx, writes)
}
