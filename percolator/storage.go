package percolator

import (
	"context"
	"errors"
	"slices"

	"example.com/percolator/store"
)

// Bounds on one call to the store.
const (
	callRecords = 4096
	callBytes   = 8 << 20
)

// cellRecord is a head with the bytes that a conditional write must expect.
type cellRecord struct {
	key string
	raw []byte
	head
}

func (r cellRecord) replaceWith(h head) store.Write {
	return store.Write{Key: r.key, Expect: r.raw, Value: h.encode()}
}

func decodeRecords(raw []store.Record) (records []cellRecord, err error) {
	records = make([]cellRecord, len(raw))
	for i, r := range raw {
		records[i] = cellRecord{key: r.Key, raw: r.Value}
		if records[i].head, err = decodeHead(r.Key, r.Value); err != nil {
			return nil, err
		}
	}
	return records, nil
}

func get(ctx context.Context, from store.Reader, keys []string) ([]store.Record, error) {
	records := make([]store.Record, 0, len(keys))
	for some := range slices.Chunk(keys, callRecords) {
		values, err := from.Get(ctx, some)
		if err != nil {
			return nil, storeError{err}
		}
		for i, key := range some {
			records = append(records, store.Record{Key: key, Value: values[i]})
		}
	}
	return records, nil
}

func getRecords(ctx context.Context, from store.Reader, keys []string) ([]cellRecord, error) {
	raw, err := get(ctx, from, keys)
	if err != nil {
		return nil, err
	}
	return decodeRecords(raw)
}

// scanAll calls visit with each page of the raw records in [lo, hi).
func scanAll(ctx context.Context, from store.Reader, lo, hi string, visit func([]store.Record) error) error {
	for {
		records, more, err := from.Scan(ctx, lo, hi, largestPage)
		if err != nil {
			return storeError{err}
		}
		if err := errors.Join(visit(records), ctx.Err()); err != nil || !more {
			return err
		}
		lo = records[len(records)-1].Key + "\x00"
	}
}

// apply makes writes in calls of bounded size, and stops at the first error.
// Without one, no outcome is unknown.
func apply(ctx context.Context, to store.Store, writes []store.Write) ([]store.Outcome, error) {
	outcomes := make([]store.Outcome, len(writes))
	for done := 0; done < len(writes); {
		end := done
		for size := 0; end < len(writes) && end-done < callRecords && size < callBytes; end++ {
			size += len(writes[end].Key) + len(writes[end].Value)
		}
		some, err := to.Apply(ctx, writes[done:end])
		copy(outcomes[done:], some)
		if err != nil {
			return outcomes, storeError{err}
		}
		done = end
	}
	return outcomes, nil
}

func deleteAll(ctx context.Context, from store.Store, keys []string) error {
	writes := make([]store.Write, len(keys))
	for i, key := range keys {
		writes[i] = store.Write{Key: key, Blind: true}
	}
	_, err := apply(ctx, from, writes)
	return err
}
