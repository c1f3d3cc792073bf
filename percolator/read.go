package percolator

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strings"

	"example.com/percolator/percolator/wire"
	"example.com/percolator/store"
)

// usable fails once the snapshot is cancelled or expired, and otherwise notes that it is in use.
func (s *Snapshot) usable() error {
	if s.open != nil && !s.open.touch() {
		return ErrExpired
	}
	return s.ctx.Err()
}

func (s *Snapshot) page(lo, hi string, limit int) ([]store.Record, bool) {
	s.Fail(s.usable())
	if s.err != nil {
		return nil, false
	}
	s.inStore = true
	records, more, err := s.db.path.records(s).Scan(s.ctx, lo, hi, limit)
	s.inStore = false
	if err != nil {
		s.Fail(storeError{err})
		return nil, false
	}
	return records, more
}

// versions yields what the snapshot sees of each record, until a read fails.
func (s *Snapshot) versions(raw []store.Record) iter.Seq2[string, cellVersion] {
	return func(yield func(string, cellVersion) bool) {
		// What one-step commits wrote has no lock, and needs no decoding.
		for ; len(raw) > 0; raw = raw[1:] {
			v, plain := decodePlain(raw[0].Value)
			if !plain || v.commit > s.ts {
				break
			}
			if s.err != nil || !yield(raw[0].Key, v) {
				return
			}
		}
		s.inStore = true
		records, err := s.unlocked(raw)
		s.inStore = false
		s.Fail(err)
		for _, record := range records {
			v := s.visible(record)
			if s.err != nil || !yield(record.key, v) {
				return
			}
		}
	}
}

// unlocked decodes records, and settles each lock that could commit below the snapshot.
func (s *Snapshot) unlocked(raw []store.Record) ([]cellRecord, error) {
	records, err := decodeRecords(raw)
	if err != nil {
		return nil, err
	}
	return records, s.db.path.resolveLocks(s, records)
}

func (s *Snapshot) visible(record cellRecord) (v cellVersion) {
	if s.err == nil {
		s.inStore = true
		v, s.err = s.versionOf(record)
		s.inStore = false
	}
	return v
}

// versionOf walks back from a cell's newest write to the one that the snapshot sees.
func (s *Snapshot) versionOf(record cellRecord) (cellVersion, error) {
	write := record.write
	for write.Commit > s.ts {
		if write.undo == 0 {
			return cellVersion{}, nil
		}
		part, err := s.journalPart(journalKey(write.Start, write.undo))
		if err != nil {
			return cellVersion{}, err
		}
		i, found := slices.BinarySearchFunc(part, record.key, func(e journalEntry, key string) int { return strings.Compare(e.key, key) })
		if !found {
			return cellVersion{}, fmt.Errorf("journal of %v: %w", cellOf(record.key), wire.ErrMalformed)
		}
		write = part[i].replaced
		write.Data.Inline = bytes.Clone(write.Data.Inline)
	}
	if !write.Data.Present {
		return cellVersion{commit: write.Commit}, nil
	}
	if write.Data.Chunks == 0 {
		return cellVersion{write.Commit, write.Data.Inline}, nil
	}
	chunks, err := s.retained(chunkKeys(write.Start, write.Data))
	return cellVersion{write.Commit, bytes.Join(chunks, nil)}, err
}

func (s *Snapshot) journalPart(key string) (journalPart, error) {
	const kept = 64
	part, ok := s.journal[key]
	if ok {
		return part, nil
	}
	values, err := s.retained([]string{key})
	if err != nil {
		return nil, err
	}
	if err := wire.DecodeExact(values[0], &part); err != nil {
		return nil, err
	}
	if s.journal == nil || len(s.journal) == kept {
		s.journal = map[string]journalPart{}
	}
	s.journal[key] = part
	return part, nil
}

// retained reads records that only the collector removes.
func (s *Snapshot) retained(keys []string) ([][]byte, error) {
	values, err := s.db.path.records(s).Get(s.ctx, keys)
	if err != nil {
		return nil, storeError{err}
	}
	if slices.ContainsFunc(values, func(v []byte) bool { return v == nil }) {
		return nil, ErrExpired
	}
	return values, nil
}
