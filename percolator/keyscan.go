package percolator

import (
	"bytes"
	"hash/maphash"
	"sync"
)

const (
	// lookupBytes is about how much can be scanned in the time of one look-up.
	lookupBytes = 1 << 10
	// scannedRecordBytes is what a record costs a scan, beside its length.
	scannedRecordBytes = 128
	keyScanPage        = 256
	// keyScanTables bounds the tables that are followed.
	keyScanTables = 1024
)

// keyScans lets the cache's Bloom filter prove that a cell is absent.
//
// Each commit adds its keys to the filter, which then lacks only those from before
// Open. A saved filter would not survive a crash, and a full scan would slow every
// start. So each table is scanned bit by bit, paid for by the look-ups that found
// nothing in it: the scan never costs much more than they already have.
type keyScans struct {
	mu     sync.RWMutex
	tables map[string]*keyScan
}

type keyScan struct {
	next    string // the filter has all of the table's keys below this
	end     string
	credit  int // bytes
	running bool
}

// tablePrefix returns the part of a cell's key that names its table.
func tablePrefix(key []byte) []byte { return key[:bytes.IndexByte(key, 0)+1] }

// covers reports whether the filter would have the key, if the store did.
func (k *keyScans) covers(key []byte) bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	scan := k.tables[string(tablePrefix(key))]
	return scan != nil && string(key) < scan.next
}

// earn credits a table with a look-up that the filter could have saved, and returns its scan if a page is due.
func (k *keyScans) earn(key []byte) *keyScan {
	k.mu.Lock()
	defer k.mu.Unlock()
	scan := k.tables[string(tablePrefix(key))]
	if scan == nil {
		if len(k.tables) == keyScanTables {
			return nil
		}
		prefix := string(tablePrefix(key))
		scan = &keyScan{next: prefix, end: successor(prefix)}
		k.tables[prefix] = scan
	}
	scan.credit += lookupBytes
	if scan.running || scan.credit < keyScanPage*scannedRecordBytes {
		return nil
	}
	scan.running = true
	return scan
}

// scanKeys adds a page of a table's keys to the filter. Any snapshot will do: the
// keys by which others differ from it were added by the commits in between.
func (p *oneStepPath) scanKeys(s *Snapshot, scan *keyScan) error {
	records, more, err := s.generation.Scan(s.ctx, scan.next, scan.end, keyScanPage)
	cost := 0
	for _, record := range records {
		p.cache.noteStored(maphash.String(keySeed, record.Key))
		cost += scannedRecordBytes + len(record.Value)
	}
	p.keyScans.mu.Lock()
	defer p.keyScans.mu.Unlock()
	scan.running, scan.credit = false, scan.credit-cost
	switch {
	case err != nil:
		return storeError{err}
	case more:
		scan.next = records[len(records)-1].Key + "\x00"
	default:
		scan.next = scan.end
	}
	return nil
}
