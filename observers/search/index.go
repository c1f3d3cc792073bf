package search

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	bleve "github.com/blevesearch/bleve_index_api"
	segmentapi "github.com/blevesearch/scorch_segment_api/v2"
	zap "github.com/blevesearch/zapx/v17"
	"github.com/cespare/xxhash/v2"

	"example.com/percolator/observers/documents"
	"example.com/percolator/percolator/wire"
)

// format is raised when entries or words change, to have indexes rebuilt.
const format = 1

const manifestName = "manifest"

// index is a folder of bleve's segments, which never change, and a manifest that
// names them. Replacing the manifest commits the segments and the cursor together,
// so a reader needs no lock, and a crash leaves the index as it was.
//
// Bleve's own manager of segments is not used: merely importing it adds a quarter to every command's start-up.
type index struct {
	dir string
	manifest
	segments []*segment
}

type manifest struct {
	Format    int
	Store     string // its identity
	Cursor    documents.Cursor
	Files     []file
	Lengths   [fieldCount]int // of all entries together
	Languages []languageCount
}

type languageCount struct {
	Language language
	Entries  int
}

// file is a segment as it was written. One that differs is taken for damaged.
type file struct {
	Name           string
	Size, Modified int64
	Deleted        []byte
}

type segment struct {
	segmentapi.Segment
	file
	deleted *roaring.Bitmap
}

func (s *segment) live() int { return int(s.Count() - s.deleted.GetCardinality()) }

var errDamaged = errors.New("the search index is damaged")

// openIndex returns an empty index if the folder has none that is whole.
func openIndex(dir string) *index {
	x := &index{dir: dir}
	if safely(x.load) != nil {
		x.reset()
	}
	return x
}

func (x *index) load() error {
	stored, err := os.ReadFile(filepath.Join(x.dir, manifestName))
	if err != nil {
		return err
	}
	const sumBytes = 8
	if len(stored) < sumBytes || binary.BigEndian.Uint64(stored) != xxhash.Sum64(stored[sumBytes:]) {
		return errDamaged
	}
	if wire.Unmarshal(stored[sumBytes:], &x.manifest) != nil || x.Format != format {
		return errDamaged
	}
	for _, want := range x.Files {
		found, err := x.describe(want.Name)
		if err != nil || found.Size != want.Size || found.Modified != want.Modified {
			return errDamaged
		}
		s, err := x.openSegment(want.Name)
		if err != nil {
			return err
		}
		x.segments = append(x.segments, s)
		if err := s.deleted.UnmarshalBinary(want.Deleted); err != nil {
			return err
		}
	}
	return nil
}

func (x *index) describe(name string) (file, error) {
	info, err := os.Stat(filepath.Join(x.dir, name))
	if err != nil {
		return file{}, err
	}
	return file{Name: name, Size: info.Size(), Modified: info.ModTime().UnixNano()}, nil
}

func (x *index) openSegment(name string) (s *segment, err error) {
	s = &segment{deleted: roaring.New()}
	if s.file, err = x.describe(name); err != nil {
		return nil, err
	}
	s.Segment, err = new(zap.ZapPlugin).Open(filepath.Join(x.dir, name))
	return s, err
}

// reset closes the index, and leaves it empty.
func (x *index) reset() {
	for _, s := range x.segments {
		_ = s.Close() // it was only read
	}
	*x = index{dir: x.dir}
}

func newSegmentName() string { return rand.Text() + ".zap" }

// writeSegment does not change the index, so several may run at once.
func (x *index) writeSegment(entries []*entry) (*segment, []summary, error) {
	a := analyzer{map[stemmed]string{}}
	analyzed, summaries := make([]bleve.Document, len(entries)), make([]summary, len(entries))
	for i, e := range entries {
		analyzed[i], summaries[i] = a.analyze(e)
	}
	built, _, err := new(zap.ZapPlugin).New(analyzed)
	if err != nil {
		return nil, nil, err
	}
	name := newSegmentName()
	if err := built.(segmentapi.UnpersistedSegment).Persist(filepath.Join(x.dir, name)); err != nil {
		return nil, nil, err
	}
	s, err := x.openSegment(name)
	return s, summaries, err
}

// count adds an entry to the totals, or with a sign of -1 takes it out.
func (x *index) count(s summary, sign int) {
	for i, length := range s.Lengths {
		x.Lengths[i] += sign * length
	}
	i := slices.IndexFunc(x.Languages, func(c languageCount) bool { return c.Language == s.Language })
	if i < 0 {
		i, x.Languages = len(x.Languages), append(x.Languages, languageCount{Language: s.Language})
	}
	x.Languages[i].Entries += sign
}

// displace deletes a key's entry, unless it has this digest, and reports whether the index now lacks the key.
func (x *index) displace(key string, digest uint64) (bool, error) {
	for _, s := range x.segments {
		numbers, err := s.DocNumbers([]string{key})
		if err != nil {
			return false, err
		}
		numbers.AndNot(s.deleted)
		if numbers.IsEmpty() {
			continue
		}
		old, err := s.summary(numbers.Minimum())
		if err != nil || old.Digest == digest {
			return false, err
		}
		s.deleted.Or(numbers)
		x.count(old, -1)
	}
	return true, nil
}

func (s *segment) summary(number uint32) (found summary, err error) {
	var stored []byte
	err = s.VisitStoredFields(uint64(number), func(field string, _ byte, value []byte, _ []uint64) bool {
		if field == summaryField {
			stored = slices.Clone(value)
		}
		return true
	})
	if err == nil {
		err = wire.Unmarshal(stored, &found)
	}
	return found, err
}

// mergeWidth is how many segments of like size become one. So an entry is written again only a few times.
const mergeWidth = 16

func (s *segment) tier() int { return bits.Len64(uint64(s.file.Size>>16)) / bits.Len(mergeWidth-1) }

// nextMerge returns the segments that should become one, if any should.
func (x *index) nextMerge() []*segment {
	tiers := map[int][]*segment{}
	for _, s := range x.segments {
		if 2*s.live() < int(s.Count()) {
			return []*segment{s}
		}
		tiers[s.tier()] = append(tiers[s.tier()], s)
		if len(tiers[s.tier()]) == mergeWidth {
			return tiers[s.tier()]
		}
	}
	return nil
}

func (x *index) merge(some []*segment) error {
	var sources []segmentapi.Segment
	var deleted []*roaring.Bitmap
	for _, s := range some {
		if s.live() > 0 {
			sources, deleted = append(sources, s.Segment), append(deleted, s.deleted)
		}
	}
	if sources != nil {
		name := newSegmentName()
		if _, _, err := new(zap.ZapPlugin).Merge(sources, deleted, filepath.Join(x.dir, name), nil, nil); err != nil {
			return err
		}
		merged, err := x.openSegment(name)
		if err != nil {
			return err
		}
		x.segments = append(x.segments, merged)
	}
	x.segments = slices.DeleteFunc(x.segments, func(s *segment) bool { return slices.Contains(some, s) })
	(&index{segments: some}).reset()
	return nil
}

// commit merges what is due, replaces the manifest, and deletes the files that it does not name.
func (x *index) commit() (err error) {
	for some := x.nextMerge(); some != nil; some = x.nextMerge() {
		if err := x.merge(some); err != nil {
			return err
		}
	}
	x.Format, x.Files = format, nil
	for _, s := range x.segments {
		if s.Deleted, err = s.deleted.ToBytes(); err != nil {
			return err
		}
		x.Files = append(x.Files, s.file)
	}
	// It is not synced: after a power cut an older manifest is only behind, and a torn one fails its checksum.
	encoded, path := wire.Marshal(&x.manifest), filepath.Join(x.dir, manifestName)
	if err := os.WriteFile(path+".new", append(binary.BigEndian.AppendUint64(nil, xxhash.Sum64(encoded)), encoded...), 0o600); err != nil {
		return err
	}
	if err := os.Rename(path+".new", path); err != nil {
		return err
	}
	return x.removeStrays()
}

func (x *index) removeStrays() error {
	entries, err := os.ReadDir(x.dir)
	for _, entry := range entries {
		if name := entry.Name(); name != manifestName && !slices.ContainsFunc(x.Files, func(f file) bool { return f.Name == name }) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(x.dir, name)))
		}
	}
	return err
}

// safely turns the panics that a damaged segment can cause into an error.
func safely(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return do()
}

// damaged marks an error in reading a segment.
func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errDamaged, err)
}
