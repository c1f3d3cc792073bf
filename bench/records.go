package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"example.com/percolator/observers"
	"example.com/percolator/observers/page"
	"example.com/percolator/store"
	"example.com/percolator/store/pebblestore"
)

// countingStore counts the records that are set or deleted.
type countingStore struct {
	store.Exclusive
	written atomic.Int64
}

func (s *countingStore) Commit(records []store.Record) error {
	s.written.Add(int64(len(records)))
	return s.Exclusive.Commit(records)
}

func (s *countingStore) Apply(ctx context.Context, writes []store.Write) ([]store.Outcome, error) {
	s.written.Add(int64(len(writes)))
	return s.Exclusive.Apply(ctx, writes)
}

// records crawls in this process, to see what reaches the store.
func (b *bench) records() {
	const limit = 25
	site := b.generate(pick(b, 10_000, 1000))
	st := &countingStore{Exclusive: must(pebblestore.Open(site.data))}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	ix := must(observers.Open(ctx, st, observers.Options{}))
	stopped := make(chan error, 1)
	go func() { stopped <- ix.Run(ctx) }()
	job := must(ix.Ingest(ctx, slices.Values([]string{site.seed}), observers.Settings{}))
	ok := must(ix.Wait(ctx, job.ID)).Pages[page.OK]
	stop()
	check(errors.Join(<-stopped, ix.Close(), st.Close()))
	expect(ok == site.pages, "Percolator got %d of %d pages", ok, site.pages)
	each := float64(st.written.Load()) / float64(ok)
	report(fmt.Sprintf("Records set or deleted for a page of 30 links, over %d pages", ok), fmt.Sprintf("%.1f", each),
		fmt.Sprintf("%d at most, %s", limit, met(each <= limit)))
}
