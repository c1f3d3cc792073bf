package percolator

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"example.com/percolator/percolator/wire"
	"example.com/percolator/store"
)

// reader returns what the snapshot reads records from.
func (s *Snapshot) reader() store.Reader {
	if s.epoch != nil {
		return s.epoch
	}
	return s.db.store
}

// usable fails once the snapshot is cancelled or expired, and otherwise notes that it is in use.
func (s *Snapshot) usable() error {
	if s.activity != nil && !s.activity.touch() {
		return ErrExpired
	}
	return s.ctx.Err()
}

// lookup reads one cell on the one-step path.
func (s *Snapshot) lookup(key string) (version, error) {
	if v, ok := s.db.local.cache.get(key, s.ts); ok {
		return v, nil
	}
	raw, err := s.epoch.Lookup(key)
	if err != nil {
		return version{}, err
	}
	if v, ok := decodePlain(raw); ok {
		// Commits do not tell the cache of notes.
		if !strings.HasPrefix(key, notifyRange.lo) {
			s.db.local.cache.offer(key, raw, s.ts)
		}
		return v, nil
	}
	records, err := s.unlocked([]store.Record{{Key: key, Value: raw}})
	if err != nil {
		return version{}, err
	}
	return s.versionOf(records[0])
}

// fetch reads cells on the two-phase path, into s.fetched.
func (s *Snapshot) fetch(keys []string) {
	missing := func(key string) bool { _, ok := s.fetched[key]; return !ok }
	if s.Fail(s.usable()); s.err != nil || !slices.ContainsFunc(keys, missing) {
		return
	}
	if s.fetched == nil || s.fetchedBytes > rememberedBytes {
		s.fetched, s.fetchedBytes = make(map[string]version, len(keys)), 0
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return !missing(key) })
	slices.Sort(keys)
	s.inStore = true
	raw, err := get(s.ctx, s.db.store, slices.Compact(keys))
	var records []cellRecord
	if err == nil {
		records, err = s.unlocked(raw)
	}
	s.inStore = false
	s.Fail(err)
	for _, record := range records {
		const overhead = 100
		v := s.visible(record)
		s.fetched[record.key] = v
		s.fetchedBytes += overhead + len(record.key) + len(v.value)
	}
}

func (s *Snapshot) page(lo, hi string, limit int) ([]cellRecord, bool, error) {
	if err := s.usable(); err != nil {
		return nil, false, err
	}
	raw, more, err := s.reader().Scan(s.ctx, lo, hi, limit)
	if err != nil {
		return nil, false, storeError{err}
	}
	records, err := s.unlocked(raw)
	return records, more && err == nil, err
}

// unlocked decodes records, and settles each lock that could commit below the snapshot.
func (s *Snapshot) unlocked(raw []store.Record) ([]cellRecord, error) {
	records, err := decodeRecords(raw)
	if err != nil {
		return nil, err
	}
	if s.epoch != nil {
		return records, s.unlockPinned(records)
	}
	return records, s.db.cleanUp(s.ctx, records, s.ts, waitForOwner)
}

// unlockPinned needs no waiting: a primary that had not committed when the view
// was pinned commits above the snapshot or never.
func (s *Snapshot) unlockPinned(records []cellRecord) error {
	var stranded []cellRecord
	for i, record := range records {
		if !record.locked() {
			continue
		}
		primary, err := getRecords(s.ctx, s.epoch, []string{primaryKey(record.lock.Primary)})
		if err != nil {
			return err
		}
		if record.lock.Owner != s.db.owner {
			stranded = append(stranded, record)
		}
		records[i].head = record.unlock(primary[0].write.Commit)
	}
	return s.db.cleanUp(s.ctx, stranded, s.ts, leaveToOwner)
}

func (s *Snapshot) visible(record cellRecord) (v version) {
	if s.err == nil {
		s.inStore = true
		v, s.err = s.versionOf(record)
		s.inStore = false
	}
	return v
}

// versionOf walks back from a cell's newest write to the one that the snapshot sees.
func (s *Snapshot) versionOf(record cellRecord) (version, error) {
	write := record.write
	for write.Commit > s.ts {
		if write.undo == 0 {
			return version{}, nil
		}
		part, err := s.journalPart(journalKey(write.Start, write.undo))
		if err != nil {
			return version{}, err
		}
		i, found := slices.BinarySearchFunc(part, record.key, func(e journalEntry, key string) int { return strings.Compare(e.key, key) })
		if !found {
			return version{}, fmt.Errorf("journal of %v: %w", cellOf(record.key), wire.ErrMalformed)
		}
		write = part[i].replaced
		write.Data.Inline = bytes.Clone(write.Data.Inline)
	}
	if !write.Data.Present {
		return version{commit: write.Commit}, nil
	}
	if write.Data.Chunks == 0 {
		return version{write.Commit, write.Data.Inline}, nil
	}
	chunks, err := s.retained(chunkKeys(write.Start, write.Data))
	return version{write.Commit, bytes.Join(chunks, nil)}, err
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
	values, err := s.reader().Get(s.ctx, keys)
	if err != nil {
		return nil, storeError{err}
	}
	if slices.ContainsFunc(values, func(v []byte) bool { return v == nil }) {
		return nil, ErrExpired
	}
	return values, nil
}
