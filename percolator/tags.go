package percolator

import (
	"context"
	"encoding/binary"
	"slices"
)

// Tag labels work by its cause. Notifications carry their transaction's tags,
// and an observer's transaction has those of the notifications that woke it, so
// [DB.Wait] can tell when one job has ended while others go on.
type Tag uint64

// MixedTag stands for all the tags of work that has more than 32, as when many
// jobs meet in one row. Such work counts as every job's.
const MixedTag = BackfillTag - 1<<16

// WithTags returns a context whose transactions also carry tags.
func WithTags(ctx context.Context, tags ...Tag) context.Context {
	return withTagSet(ctx, tagsOf(ctx).union(newTagSet(tags)))
}

// Tags returns a string that is the same for transactions with the same tags.
// Put it in a row's name to keep the work of different jobs apart.
func (tx *Tx) Tags() string { return string(tx.tags) }

// TagList returns the transaction's tags, in order.
func (tx *Tx) TagList() []Tag { return tx.tags.list() }

type tagsKey struct{}

func withTagSet(ctx context.Context, tags tagSet) context.Context {
	return context.WithValue(ctx, tagsKey{}, tags)
}

func tagsOf(ctx context.Context) tagSet {
	tags, _ := ctx.Value(tagsKey{}).(tagSet)
	return tags
}

// tagSet is sorted tags, eight bytes each.
type tagSet string

const (
	mostTags = 32
	// everyTag stands for a set that has grown too large.
	everyTag tagSet = "*"
)

func newTagSet(tags []Tag) tagSet {
	tags = slices.Compact(slices.Sorted(slices.Values(tags)))
	if len(tags) > mostTags || slices.Contains(tags, MixedTag) {
		return everyTag
	}
	var set []byte
	for _, tag := range tags {
		set = binary.BigEndian.AppendUint64(set, uint64(tag))
	}
	return tagSet(set)
}

func (s tagSet) list() (tags []Tag) {
	if s == everyTag {
		return []Tag{MixedTag}
	}
	for ; s != ""; s = s[8:] {
		tags = append(tags, s.first())
	}
	return tags
}

func (s tagSet) first() Tag { return Tag(binary.BigEndian.Uint64([]byte(s[:8]))) }

func (s tagSet) union(t tagSet) tagSet {
	switch {
	case s == t || t == "" || s == everyTag:
		return s
	case s == "" || t == everyTag:
		return t
	}
	return newTagSet(append(s.list(), t.list()...))
}

// overlaps counts untagged work as one more job.
func (s tagSet) overlaps(t tagSet) bool {
	if s == t || s == everyTag || t == everyTag {
		return true
	}
	for s != "" && t != "" {
		switch a, b := s[:8], t[:8]; {
		case a == b:
			return true
		case a < b:
			s = s[8:]
		default:
			t = t[8:]
		}
	}
	return false
}

// tagQuery asks for the work that has any of its tags, which are sorted, or for all work if it has none.
type tagQuery []Tag

func newTagQuery(tags []Tag) tagQuery { return slices.Sorted(slices.Values(tags)) }

func (q tagQuery) matches(s tagSet) bool {
	if len(q) == 0 || s == everyTag {
		return true
	}
	for ; s != ""; s = s[8:] {
		if _, found := slices.BinarySearch(q, s.first()); found {
			return true
		}
	}
	return false
}
