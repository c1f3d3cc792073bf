package mongostore

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"example.com/percolator/store"
	"example.com/percolator/store/mongostore/mongotest"
	"example.com/percolator/store/storetest"
)

func TestMain(m *testing.M) { mongotest.Main(m) }

func TestConformanceOnAReplicaSet(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		uri := mongotest.ReplicaSetURI(t)
		return func() (store.Store, error) { return Open(t.Context(), uri) }
	})
}

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		uri := mongotest.URI(t)
		return func() (store.Store, error) { return Open(t.Context(), uri) }
	})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustOpen(t testing.TB, uri string) *Store {
	t.Helper()
	s, err := Open(t.Context(), uri)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func mustConnect(t testing.TB, uri string) *mongo.Client {
	t.Helper()
	client, err := mongo.Connect(options.Client().ApplyURI(uri))
	must(t, err)
	t.Cleanup(func() { must(t, client.Disconnect(context.Background())) })
	return client
}

// ascending returns writes that create n neighbouring records.
func ascending(prefix string, n int) []store.Write {
	writes := make([]store.Write, n)
	for i := range writes {
		writes[i] = store.Write{Key: fmt.Sprintf("%s%06d", prefix, i), Value: fmt.Appendf(nil, "%100d", i)}
	}
	return writes
}

// BenchmarkRoundTrip times one caller's calls on records of 100 bytes.
func BenchmarkRoundTrip(b *testing.B) {
	s, ctx, calls := mustOpen(b, mongotest.URI(b)), b.Context(), 0
	run := func(name string, call func() error) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				calls++
				must(b, call())
			}
		})
	}
	run("Timestamps", func() error { _, err := s.Timestamps(ctx, 1); return err })
	for _, n := range []int{1, 100, 2000} {
		writes := ascending(fmt.Sprint(n, "/"), n)
		keys := make([]string, n)
		for i, w := range writes {
			keys[i] = w.Key
		}
		apply := func(want store.Outcome, writes []store.Write) error {
			outcomes, err := s.Apply(ctx, writes)
			if err == nil && !slices.Equal(outcomes, slices.Repeat([]store.Outcome{want}, n)) {
				err = fmt.Errorf("not every outcome is %d", want)
			}
			return err
		}
		must(b, apply(store.Applied, writes))
		run(fmt.Sprint("Get/", n), func() error { _, err := s.Get(ctx, keys); return err })
		run(fmt.Sprint("Scan/", n), func() error { _, _, err := s.Scan(ctx, keys[0], "z", n); return err })
		run(fmt.Sprint("Conflict/", n), func() error { return apply(store.Conflict, writes) })
		run(fmt.Sprint("Insert/", n), func() error { return apply(store.Applied, ascending(fmt.Sprint("new", calls, "/"), n)) })
		run(fmt.Sprint("Update/", n), func() error {
			for i := range writes {
				writes[i].Expect, writes[i].Value = writes[i].Value, fmt.Appendf(nil, "%-100d", calls)
			}
			return apply(store.Applied, writes)
		})
	}
}
