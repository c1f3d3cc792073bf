package mongostore

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"example.com/percolator/store"
)

// Get implements [store.Store].
func (s *Store) Get(ctx context.Context, keys []string) ([][]byte, error) {
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = keyToID(key)
	}
	values := make([][]byte, 0, len(keys))
	for batch := range batches(ids, func(id string) int { return len(id) }) {
		filter, find := bson.M{"_id": bson.M{"$in": batch}}, firstInOneReply(len(batch)).SetHint(idIndex)
		if len(batch) == 1 {
			filter, find = bson.M{"_id": batch[0]}, options.Find() // skips the query planner
		}
		documents, _, err := s.find(ctx, filter, find, math.MaxInt)
		if err != nil {
			return nil, err
		}
		found := make(map[string][]byte, len(documents))
		for _, d := range documents {
			found[d.ID] = d.Value
		}
		for _, id := range batch {
			values = append(values, bytes.Clone(found[id])) // a key may be asked for twice
		}
	}
	return values, nil
}

// Scan implements [store.Store].
func (s *Store) Scan(ctx context.Context, lo, hi string, limit int) ([]store.Record, bool, error) {
	if lo >= hi {
		return nil, false, nil
	}
	filter := bson.M{"_id": bson.M{"$gte": keyToID(lo), "$lt": keyToID(hi)}}
	find := firstInOneReply(limit).SetSort(bson.M{"_id": 1}).SetHint(idIndex)
	documents, full, err := s.find(ctx, filter, find, batchBytes)
	if err != nil {
		return nil, false, err
	}
	records := make([]store.Record, len(documents))
	for i, d := range documents {
		key, err := idToKey(d.ID)
		if err != nil {
			return nil, false, fmt.Errorf("%w: another program wrote the document %q", store.ErrFormat, d.ID)
		}
		records[i] = store.Record{Key: key, Value: d.Value}
	}
	return records, full || len(records) == limit, nil
}

// firstInOneReply asks for n documents without the default pause after 101.
func firstInOneReply(n int) *options.FindOptionsBuilder {
	n = min(n, math.MaxInt32)
	return options.Find().SetLimit(int64(n)).SetBatchSize(int32(n))
}

// find returns the documents that match, or stops early, full, at maxBytes.
func (s *Store) find(ctx context.Context, filter bson.M, find *options.FindOptionsBuilder, maxBytes int) (documents []document, full bool, err error) {
	err = retry(ctx, func(ctx context.Context) error {
		documents, full = nil, false
		cursor, err := s.records.Find(ctx, filter, find)
		if err != nil {
			return err
		}
		defer cursor.Close(ctx)
		for size := 0; !full && cursor.Next(ctx); full = size >= maxBytes {
			var d document
			if err := cursor.Decode(&d); err != nil {
				return err
			}
			documents = append(documents, d)
			size += len(d.ID) + len(d.Value)
		}
		return cursor.Err()
	})
	if err != nil {
		return nil, false, fmt.Errorf("read from MongoDB: %w", err)
	}
	return documents, full, nil
}
