package mongostore

import (
	"bytes"
	"context"
	"fmt"
	"math"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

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
		q := query{Filter: bson.M{"_id": bson.M{"$in": batch}}, Hint: idIndex, Limit: len(batch)}
		if len(batch) == 1 {
			q = query{Filter: bson.M{"_id": batch[0]}} // skips the query planner
		}
		documents, _, err := s.find(ctx, q, math.MaxInt)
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
	documents, full, err := s.find(ctx, query{Filter: filter, Sort: bson.M{"_id": 1}, Hint: idIndex, Limit: limit}, batchBytes)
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

// query is a find command. The driver's own Find never sends maxTimeMS, without which a
// server that has lost its majority would keep the read waiting after its caller had gone.
// To a command the driver adds it, from the context's deadline.
type query struct {
	Collection  string `bson:"find"`
	Filter      bson.M `bson:"filter"`
	Sort        bson.M `bson:"sort,omitempty"`
	Hint        string `bson:"hint,omitempty"`
	Limit       int    `bson:"limit,omitempty"`
	BatchSize   int    `bson:"batchSize,omitempty"`
	ReadConcern struct {
		Level string          `bson:"level"`
		After *bson.Timestamp `bson:"afterClusterTime,omitempty"`
	} `bson:"readConcern"`
}

// find returns the documents that match, or stops early, full, at maxBytes.
func (s *Store) find(ctx context.Context, q query, maxBytes int) (documents []document, full bool, err error) {
	q.Collection, q.ReadConcern.Level = s.records.Name(), "majority"
	q.Limit = min(q.Limit, math.MaxInt32)
	q.BatchSize = q.Limit // by default the reply would pause after 101
	err = s.retryCausally(ctx, func(ctx context.Context) error {
		documents, full = nil, false
		q.ReadConcern.After = mongo.SessionFromContext(ctx).OperationTime()
		cursor, err := s.records.Database().RunCommandCursor(ctx, q)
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
