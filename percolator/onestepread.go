package percolator

import (
	"bytes"

	"example.com/percolator/store"
)

func (p *oneStepPath) records(s *Snapshot) store.Reader { return s.generation }

// confirm has nothing to do, since a view that was given up fails its reads.
func (p *oneStepPath) confirm(*Snapshot) error { return nil }

func (p *oneStepPath) get(s *Snapshot, key cellKey, checked bool) (cellVersion, error) {
	if checked {
		s.reads.addHash(key.hash)
	}
	// Commits do not tell the cache of notes.
	if bytes.HasPrefix(key.bytes, []byte(cellPrefix+notifyPrefix)) {
		v, _, err := p.lookUp(s, key)
		return v, err
	}
	v, answer := p.cache.get(key, s.ts, &s.arena)
	if answer == cacheHit {
		return v, nil
	}
	// The filter is asked again, since a scan may have passed the key in between.
	if answer == notInFilter && p.keyScans.covers(key.bytes) && !p.cache.mayBeStored(key.hash) {
		return v, nil
	}
	v, raw, err := p.lookUp(s, key)
	if err != nil {
		return v, err
	}
	if _, plain := decodePlain(raw); plain {
		p.cache.offer(key, raw, s.ts)
	}
	if raw == nil && answer == notInFilter {
		if scan := p.keyScans.earn(key.bytes); scan != nil {
			err = p.scanKeys(s, scan)
		}
	}
	return v, err
}

// lookUp reads a cell from the store, and returns its record too.
func (p *oneStepPath) lookUp(s *Snapshot, key cellKey) (v cellVersion, raw []byte, err error) {
	name := s.arena.string(key.bytes)
	raw, err = s.generation.Lookup(name)
	if v, plain := decodePlain(raw); plain {
		return v, raw, err
	}
	records, err := s.unlocked([]store.Record{{Key: name, Value: raw}})
	if err == nil {
		v, err = s.versionOf(records[0])
	}
	return v, raw, err
}

// resolveLocks needs no waiting: a primary that had not committed when the view
// was pinned commits above the snapshot or never.
func (p *oneStepPath) resolveLocks(s *Snapshot, records []cellRecord) error {
	var stranded []cellRecord
	for i, record := range records {
		if !record.locked() {
			continue
		}
		primary, err := getRecords(s.ctx, s.generation, []string{primaryKey(record.lock.Primary)})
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
