// Package mongostore keeps a store in MongoDB 8.0 or later, on a sharded cluster
// or a replica set, where any number of processes can share it.
//
// Each record is one document of the collection "records". Behind mongos the
// collection is sharded on a hash of the key, so that neighbouring keys spread
// evenly; the price is that every scan asks every shard.
//
// Whatever the URI says, writes wait for a majority's journals, reads have the read
// concern "majority", and all run as one causally consistent session. MongoDB documents
// that such reads see the session's earlier writes and never go back, even while a replaced
// primary still answers. Reserving timestamps writes one document for all processes, which
// carries that order from one to the next. The read concern "linearizable" would not do:
// it is promised only for a query that names one document.
//
// A read may wait for the server's next journal flush, so a replica set of one member
// should run with a short --journalCommitInterval, such as 1.
//
// Reads and timestamps retry for a minute, which outlasts an election. Writes
// whose outcome is unknown are left for the caller to retry.
package mongostore

import (
	"context"
	"fmt"
	"math"
	"sync/atomic"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"example.com/percolator/store"
)

// Store is a [store.Store].
type Store struct {
	client  *mongo.Client
	records *mongo.Collection
	oracle  *mongo.Collection
	clock   causalClock

	roundTrips, documentsWritten atomic.Uint64
}

var _ store.Store = (*Store)(nil)

// Timestamps implements [store.Store]. They end at [math.MaxInt64].
func (s *Store) Timestamps(ctx context.Context, n uint64) (uint64, error) {
	if n > math.MaxInt64 {
		return 0, fmt.Errorf("reserve %d timestamps: %w", n, store.ErrTimestampsSpent)
	}
	var counter struct{ Ceiling int64 }
	// A repeated increment only leaves a gap.
	err := s.retryCausally(ctx, func(ctx context.Context) error {
		return s.oracle.FindOneAndUpdate(ctx,
			bson.M{"_id": "timestamps"},
			bson.M{"$inc": bson.M{"ceiling": int64(n)}},
			options.FindOneAndUpdate().SetUpsert(true).SetReturnDocument(options.After),
		).Decode(&counter)
	})
	if hasCode(err, codeBadValue) {
		err = store.ErrTimestampsSpent
	}
	if err != nil {
		return 0, fmt.Errorf("reserve %d timestamps: %w", n, err)
	}
	s.documentsWritten.Add(1)
	return uint64(counter.Ceiling) - n + 1, nil
}

// Sync implements [store.Store]. Reads see only what is durable already.
func (s *Store) Sync(context.Context) error { return nil }

// Close drops the connections.
func (s *Store) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	return s.client.Disconnect(ctx)
}

// Stats counts the work of one [Store] since it was opened.
type Stats struct {
	RoundTrips       uint64 // commands sent, retries included
	DocumentsWritten uint64 // known to be inserted, changed or deleted
}

// Stats returns the counts so far.
func (s *Store) Stats() Stats {
	return Stats{RoundTrips: s.roundTrips.Load(), DocumentsWritten: s.documentsWritten.Load()}
}

// DocumentsByShard returns the number of records on each shard, by the servers'
// running counts, which a crash or a migration can put off. A plain replica set
// is one shard with an empty name.
func (s *Store) DocumentsByShard(ctx context.Context) (map[string]int64, error) {
	var shards []struct {
		Shard string
		Count int64
	}
	err := retry(ctx, func(ctx context.Context) error {
		cursor, err := s.records.Aggregate(ctx, []bson.M{{"$collStats": bson.M{"count": bson.M{}}}})
		if err != nil {
			return err
		}
		return cursor.All(ctx, &shards)
	})
	if err != nil {
		return nil, fmt.Errorf("count documents: %w", err)
	}
	counts := make(map[string]int64, len(shards))
	for _, shard := range shards {
		counts[shard.Shard] = shard.Count
	}
	return counts, nil
}
