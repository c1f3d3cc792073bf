//go:build linux

package endtoend

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	"example.com/percolator/observers/page"
	"example.com/percolator/store"
	"example.com/percolator/store/mongostore"
	"example.com/percolator/store/mongostore/mongotest"
)

// BenchmarkThreeDaemonsAgainstOne crawls many slow hosts with few connections
// for each daemon. The latency is high so that the network is the limit, and not
// the processors, which the daemons share with each other and with MongoDB.
func BenchmarkThreeDaemonsAgainstOne(b *testing.B) {
	const (
		hosts, pagesPerHost = 200, 2
		connections         = 2
		latency             = time.Second
	)
	patience = 15 * time.Minute
	var seeds []string
	for range hosts {
		site := testsite.New(b)
		testsite.Generate(site, 1, pagesPerHost, 2)
		site.Before(func(*http.Request) { time.Sleep(latency) })
		seeds = append(seeds, site.URL+"/")
	}
	crawl := func(n int) float64 {
		store := "STORE=" + mongotest.URI(b)
		daemons, ix := workforce(b, n, store, "LEASE=10s", "FETCH_MAX_CONNECTIONS="+strconv.Itoa(connections)), newIndex(b, store)
		time.Sleep(4 * time.Second) // for the shares to be agreed
		began := time.Now()
		ix.run(append([]string{"ingest", "--detach"}, seeds...)...)
		daemons["first"].settle()
		took := time.Since(began)
		for _, d := range daemons {
			d.stop()
		}
		if ok := ask[observers.Status](ix, "status")[0].Pages[page.OK]; ok != hosts*pagesPerHost {
			b.Fatalf("%d pages are ok, want %d", ok, hosts*pagesPerHost)
		}
		return took.Seconds()
	}
	var one, three float64
	for range b.N {
		one, three = one+crawl(1), three+crawl(3)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(one/float64(b.N), "s/one")
	b.ReportMetric(three/float64(b.N), "s/three")
	b.ReportMetric(one/three, "speed-up")
}

// BenchmarkManualOnCluster ingests the PostgreSQL manual into two shards. The
// workers run in this process, each with its own connection, whose counters it reads.
func BenchmarkManualOnCluster(b *testing.B) {
	seed := serveManual(b, func(*http.Request) {})
	for _, workers := range []int{1, 3} {
		b.Run("workers="+strconv.Itoa(workers), func(b *testing.B) {
			for range b.N {
				measureIngest(b, seed, workers)
			}
		})
	}
}

func measureIngest(b *testing.B, seed string, workers int) {
	uri := mongotest.URI(b)
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	var (
		running errgroup.Group
		stores  []*mongostore.Store
		ix      *observers.Index
	)
	for range workers {
		st, err := mongostore.Open(ctx, uri)
		must(b, err)
		defer st.Close()
		worker, err := observers.Open(ctx, st, observers.Options{})
		must(b, err)
		defer worker.Close()
		running.Go(func() error { return worker.Run(ctx) })
		stores, ix = append(stores, st), worker
	}
	work := func() (trips, written float64) {
		for _, st := range stores {
			trips, written = trips+float64(st.Stats().RoundTrips), written+float64(st.Stats().DocumentsWritten)
		}
		return trips, written
	}
	time.Sleep(4 * time.Second) // for the shares to be agreed

	tripsBefore, writtenBefore := work()
	began := time.Now()
	job, err := ix.Ingest(ctx, slices.Values([]string{seed}), observers.Settings{})
	must(b, err)
	outcome, err := ix.Wait(ctx, job.ID)
	must(b, err)
	took := time.Since(began)
	// The garbage is part of the cost.
	await(b, "the garbage to go", func() bool {
		time.Sleep(200 * time.Millisecond)
		return journalRecords(b, stores[0], 1) == 0
	})
	trips, written := work()

	pages := float64(outcome.Pages[page.OK])
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(pages, "pages")
	b.ReportMetric(pages/took.Seconds(), "pages/s")
	b.ReportMetric((trips-tripsBefore)/pages, "trips/page")
	b.ReportMetric((written-writtenBefore)/pages, "writes/page")

	shards, err := stores[0].DocumentsByShard(ctx)
	must(b, err)
	var documents float64
	for _, n := range shards {
		documents += float64(n)
	}
	b.ReportMetric(documents/pages, "documents/page")
	for shard, n := range shards {
		b.ReportMetric(100*float64(n)/documents, "%-on-"+shard)
	}
	b.ReportMetric(storedBytes(b, stores[0])/pages/1024, "KiB/page")
	stop()
	must(b, running.Wait())
}

// storedBytes adds up the keys and values of every record.
func storedBytes(t testing.TB, st store.Reader) (total float64) {
	for from, more := "", true; more; {
		records, rest, err := st.Scan(t.Context(), from, "\xff", 10_000)
		must(t, err)
		for _, r := range records {
			total, from = total+float64(len(r.Key)+len(r.Value)), r.Key+"\x00"
		}
		more = rest
	}
	return total
}
