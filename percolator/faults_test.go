package percolator_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"example.com/percolator/store"
)

var errInjected = errors.New("injected fault")

// applier stands in for a store's Apply.
type applier func(ctx context.Context, to store.Store, writes []store.Write) ([]store.Outcome, error)

// faults is a store that fails on demand, for one process or for one client.
// It hides [store.Exclusive].
type faults struct {
	store.Store
	dead     atomic.Bool
	frozen   sync.RWMutex // held to stop the process
	calls    atomic.Int64
	late     sync.WaitGroup // writes that are still on their way
	onApply  atomic.Pointer[applier]
	onCommit atomic.Pointer[func(commit func() error) error]
}

// client is the fate of the calls that are made with one context.
type client struct {
	apply applier
	gone  atomic.Bool
}

type clientKey struct{}

func (c *client) in(ctx context.Context) context.Context {
	return context.WithValue(ctx, clientKey{}, c)
}

func (f *faults) enter(ctx context.Context) error {
	f.frozen.RLock()
	defer f.frozen.RUnlock()
	f.calls.Add(1)
	if c, ok := ctx.Value(clientKey{}).(*client); f.dead.Load() || ok && c.gone.Load() {
		return errInjected
	}
	return nil
}

func (f *faults) Get(ctx context.Context, keys []string) ([][]byte, error) {
	if err := f.enter(ctx); err != nil {
		return nil, err
	}
	return f.Store.Get(ctx, keys)
}

func (f *faults) Scan(ctx context.Context, lo, hi string, limit int) ([]store.Record, bool, error) {
	if err := f.enter(ctx); err != nil {
		return nil, false, err
	}
	return f.Store.Scan(ctx, lo, hi, limit)
}

func (f *faults) Timestamps(ctx context.Context, n uint64) (uint64, error) {
	if err := f.enter(ctx); err != nil {
		return 0, err
	}
	return f.Store.Timestamps(ctx, n)
}

func (f *faults) Apply(ctx context.Context, writes []store.Write) ([]store.Outcome, error) {
	if err := f.enter(ctx); err != nil {
		return unknown(writes)
	}
	if c, ok := ctx.Value(clientKey{}).(*client); ok {
		return c.apply(ctx, f.Store, writes)
	}
	if apply := f.onApply.Load(); apply != nil {
		return (*apply)(ctx, f.Store, writes)
	}
	return f.Store.Apply(ctx, writes)
}

func unknown(writes []store.Write) ([]store.Outcome, error) {
	return make([]store.Outcome, len(writes)), errInjected
}

// exclusiveFaults shows [store.Exclusive] again.
type exclusiveFaults struct{ *faults }

func (f exclusiveFaults) Pin() store.View {
	f.calls.Add(1)
	return f.Store.(store.Exclusive).Pin()
}

func (f exclusiveFaults) Commit(records []store.Record) error {
	if err := f.enter(context.Background()); err != nil {
		return err
	}
	commit := func() error { return f.Store.(store.Exclusive).Commit(records) }
	if around := f.onCommit.Load(); around != nil {
		return (*around)(commit)
	}
	return commit()
}

// abandonedAfter is a client that is gone once it has written so many records.
// A store may apply a batch in any order, so it can go through each backwards.
func abandonedAfter(records int, backwards bool) *client {
	c := &client{}
	c.apply = func(ctx context.Context, to store.Store, writes []store.Write) ([]store.Outcome, error) {
		if len(writes) <= records {
			records -= len(writes)
			return to.Apply(ctx, writes)
		}
		c.gone.Store(true)
		some := writes[:records]
		if backwards {
			some = writes[len(writes)-records:]
		}
		_, _ = to.Apply(ctx, some)
		return unknown(writes)
	}
	return c
}

// A step of a two-phase commit, known by its writes.
type step func([]store.Write) bool

func isPrimary(w store.Write) bool {
	return w.Key[0] == 't' && strings.HasSuffix(w.Key, "\xff\xff\xff\xff")
}

func prewrite(writes []store.Write) bool {
	return slices.ContainsFunc(writes, func(w store.Write) bool { return isPrimary(w) && w.Expect == nil })
}

func chunkWrite(writes []store.Write) bool { return writes[0].Key[0] == 'd' }

func commitPoint(writes []store.Write) bool {
	return len(writes) == 1 && isPrimary(writes[0]) && writes[0].Expect != nil
}

// atStep is a client for which instead takes the place of one step, once.
func atStep(is step, instead applier) *client {
	var done atomic.Bool
	return &client{apply: func(ctx context.Context, to store.Store, writes []store.Write) ([]store.Outcome, error) {
		if is(writes) && !done.Swap(true) {
			return instead(ctx, to, writes)
		}
		return to.Apply(ctx, writes)
	}}
}

// goneAtCommitPoint is a client that leaves all its locks behind, committed or not.
func goneAtCommitPoint(committed bool) (c *client) {
	c = atStep(commitPoint, func(ctx context.Context, to store.Store, writes []store.Write) ([]store.Outcome, error) {
		if c.gone.Store(true); committed {
			return to.Apply(ctx, writes)
		}
		return unknown(writes)
	})
	return c
}

// inParts applies the writes that are early, calls between, and applies the rest.
func inParts(early func(store.Write) bool, between func()) applier {
	return func(ctx context.Context, to store.Store, writes []store.Write) ([]store.Outcome, error) {
		outcomes := make([]store.Outcome, len(writes))
		for _, first := range []bool{true, false} {
			var part []store.Write
			var places []int
			for i, w := range writes {
				if early(w) == first {
					part, places = append(part, w), append(places, i)
				}
			}
			some, err := to.Apply(ctx, part)
			if err != nil {
				return unknown(writes)
			}
			for i, outcome := range some {
				outcomes[places[i]] = outcome
			}
			if first {
				between()
			}
		}
		return outcomes, nil
	}
}

func noWrite(store.Write) bool { return false }

// whileStopped freezes the process, as SIGSTOP would, while meanwhile runs.
func (f *faults) whileStopped(meanwhile func()) {
	f.frozen.Lock()
	defer f.frozen.Unlock()
	meanwhile()
}
