package audit

import (
	"bytes"
	"crypto/subtle"
	"encoding/binary"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

var groups = percolator.ColumnOf[group]("audit groups", "")

// group is the nodes of one origin that have something in common. A rule asks only
// whether a page is alone in it, and that changes for another member only when
// it is the last. So the members' names are kept XORed, which leaves the last one's.
type group struct {
	Members int
	Names   []byte
}

// with returns the group once a node has joined (+1) or left (-1).
func (g group) with(node string, sign int) group {
	names := make([]byte, max(len(g.Names), len(node)))
	copy(names, g.Names)
	subtle.XORBytes(names, names[:len(node)], []byte(node))
	return group{g.Members + sign, bytes.TrimRight(names, "\x00")}
}

// sole returns the only member, if there is just one.
func (g group) sole() (node string, ok bool) { return string(g.Names), g.Members == 1 }

// groupID is empty for no group.
type groupID string

// groupKind is what the members of a group have in common.
type groupKind uint8

const (
	sameTitle groupKind = iota
	sameDescription
	sameContent
	sitemaps // they are the sitemaps that list pages
	groupKinds
)

func newGroupID(node string, kind groupKind, hash uint64) groupID {
	name := binary.BigEndian.AppendUint64(append([]byte(urlkey.Origin(page.KeyOf(node))), byte(kind)), hash)
	return groupID(binary.BigEndian.AppendUint64(nil, xxhash.Sum64(name)))
}

// groupOf returns the group of some kind that a node is in.
func groupOf(node string, f *facts, kind groupKind) groupID {
	if kind == sitemaps {
		if f.is(listsPages) {
			return newGroupID(node, kind, 0)
		}
		return ""
	}
	if hash := [...]uint64{f.title, f.description, f.main}[kind]; hash != 0 && f.original() {
		return newGroupID(node, kind, hash)
	}
	return ""
}

// eachMove calls move for each group that a change of facts makes a node leave (-1) or join (+1).
func eachMove(node string, before, after *facts, move func(kind groupKind, id groupID, sign int)) {
	for kind := range groupKinds {
		from, to := groupOf(node, before, kind), groupOf(node, after, kind)
		if from != to && from != "" {
			move(kind, from, -1)
		}
		if from != to && to != "" {
			move(kind, to, +1)
		}
	}
}
