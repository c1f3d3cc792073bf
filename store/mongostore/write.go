package mongostore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"example.com/percolator/store"
)

// pending is a write and the place for its outcome.
type pending struct {
	store.Write
	outcome *store.Outcome
}

// Apply implements [store.Store].
//
// A write that changes a document is proved by the majority that acknowledges
// it. One that changes nothing is not: it needs no acknowledgement, so a replaced
// primary could have judged it against old values. Those writes, conflicts among
// them, cost a second round trip, in which a read settles them.
func (s *Store) Apply(ctx context.Context, writes []store.Write) ([]store.Outcome, error) {
	outcomes := make([]store.Outcome, len(writes))
	all := make([]pending, len(writes))
	for i, w := range writes {
		all[i] = pending{w, &outcomes[i]}
	}
	// A key can double as an ID, and a duplicate key's error repeats it.
	for batch := range batches(all, func(p pending) int { return 4*len(p.Key) + len(p.Value) }) {
		for len(batch) > 0 {
			idle, err := s.send(ctx, batch)
			if err == nil {
				batch, err = s.settle(ctx, idle)
			}
			if err != nil {
				return outcomes, fmt.Errorf("write to MongoDB: %w", err)
			}
		}
	}
	return outcomes, nil
}

// send tries each write once, and returns those that certainly changed nothing.
func (s *Store) send(ctx context.Context, writes []pending) (idle []pending, err error) {
	const timePerWrite = 5 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout+time.Duration(len(writes))*timePerWrite)
	defer cancel()
	models := make([]mongo.ClientBulkWrite, len(writes))
	for i, w := range writes {
		models[i] = mongo.ClientBulkWrite{Database: s.records.Database().Name(), Collection: s.records.Name(), Model: model(w.Write)}
	}
	var result *mongo.ClientBulkWriteResult
	err = s.causally(ctx, func(ctx context.Context) (err error) {
		result, err = s.client.BulkWrite(ctx, models, options.ClientBulkWrite().SetOrdered(false).SetVerboseResults(true))
		return err
	})
	var failure mongo.ClientBulkWriteException
	if err != nil && (!errors.As(err, &failure) || !onlyDuplicateKeys(failure)) {
		return nil, err
	}
	for i, w := range writes {
		_, duplicate := failure.WriteErrors[i]
		_, inserted := result.InsertResults[i]
		update, updated := result.UpdateResults[i]
		deletion, deleted := result.DeleteResults[i]
		switch {
		case inserted || update.ModifiedCount > 0 || update.UpsertedID != nil || deletion.DeletedCount > 0:
			*w.outcome = store.Applied
			s.documentsWritten.Add(1)
		case duplicate || updated || deleted:
			idle = append(idle, w)
		default:
			return nil, fmt.Errorf("the server gave no outcome for %q", w.Key)
		}
	}
	return idle, nil
}

// settle gives outcomes to writes that changed nothing, and returns those that
// would change something now.
func (s *Store) settle(ctx context.Context, idle []pending) (again []pending, err error) {
	keys := make([]string, len(idle))
	for i, w := range idle {
		keys[i] = w.Key
	}
	current, err := s.Get(ctx, keys)
	if err != nil {
		return nil, err
	}
	for i, w := range idle {
		switch {
		case !w.Blind && !bytes.Equal(current[i], w.Expect):
			*w.outcome = store.Conflict
		case bytes.Equal(current[i], w.Value):
			*w.outcome = store.Applied
		default:
			again = append(again, w)
		}
	}
	return again, nil
}

func model(w store.Write) mongo.ClientWriteModel {
	id := keyToID(w.Key)
	filter := bson.M{"_id": id}
	if !w.Blind {
		// No document has the digest of nil, as no value is empty.
		filter["d"] = digest(w.Expect)
	}
	if w.Value == nil {
		return mongo.NewClientDeleteOneModel().SetFilter(filter).SetHint(idIndex)
	}
	d := document{ID: id, Value: w.Value, Digest: digest(w.Value)}
	if !w.Blind && w.Expect == nil {
		return mongo.NewClientInsertOneModel().SetDocument(d)
	}
	return mongo.NewClientReplaceOneModel().SetFilter(filter).SetReplacement(d).SetUpsert(w.Blind).SetHint(idIndex)
}

// onlyDuplicateKeys reports whether the rest of a failed batch can be trusted.
func onlyDuplicateKeys(failure mongo.ClientBulkWriteException) bool {
	for _, err := range failure.WriteErrors {
		if err.Code != codeDuplicateKey {
			return false
		}
	}
	return failure.WriteError == nil && len(failure.WriteConcernErrors) == 0
}
