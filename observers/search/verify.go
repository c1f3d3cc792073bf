package search

import (
	"encoding/binary"
	"hash/crc32"

	zap "github.com/blevesearch/zapx/v17"

	"example.com/percolator/observers/documents"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// verify checks the files that a search would trust. An index that does not open,
// or is of another store, is no difference: the next search builds it again.
func verify(c *page.Check) {
	dir := indexDir(c.Index)
	if dir == "" {
		return
	}
	x := openIndex(dir)
	defer x.reset()
	err := safely(func() error {
		for _, s := range x.segments {
			if !s.isIntact() {
				return errDamaged
			}
		}
		if !x.isOf(c.Snapshot) {
			return nil // a daemon may also have taken it past this snapshot
		}
		return x.compareEntries(c)
	})
	if err != nil {
		c.Differ(dir, "search index", err.Error(), "intact")
	}
}

// isIntact checks the sum that ends a segment's file, which opening it does not.
func (s *segment) isIntact() bool {
	mapped := s.Segment.(*zap.Segment)
	return crc32.ChecksumIEEE(mapped.Data()[:len(mapped.Data())-crc32.Size]) == mapped.CRC()
}

// compareEntries expects one entry for each document and no other, apart from the pages that the next update looks at.
func (x *index) compareEntries(c *page.Check) error {
	entries, err := x.digests()
	if err != nil {
		return err
	}
	behind := map[string]bool{}
	for key := range documents.Changed(c, x.Cursor) {
		behind[key] = true
	}
	for cell := range c.Scan(percolator.Table(relinked.Table)) {
		behind[cell.Row] = true
	}
	compare := func(key string, want []byte) {
		if !behind[key] {
			c.CompareBytes(percolator.Cell{Table: "search entry", Row: key}, entries[key], want)
		}
		delete(entries, key)
	}
	for key, content := range documents.Stored.Scan(c, percolator.Table(documents.Stored.Table)) {
		if content.Text != "" {
			compare(key, binary.BigEndian.AppendUint64(nil, entryOf(c.Snapshot, key, content).digest()))
		}
	}
	for key := range entries {
		compare(key, nil)
	}
	return nil
}

// digests returns the digest of each key's entry. A key that has several entries has them all.
func (x *index) digests() (map[string][]byte, error) {
	all := map[string][]byte{}
	for _, s := range x.segments {
		for number := range uint32(s.Count()) {
			if s.deleted.Contains(number) {
				continue
			}
			key, err := s.DocID(uint64(number))
			if err != nil {
				return nil, err
			}
			stored, err := s.summary(number)
			if err != nil {
				return nil, err
			}
			all[string(key)] = binary.BigEndian.AppendUint64(all[string(key)], stored.Digest)
		}
	}
	return all, nil
}
