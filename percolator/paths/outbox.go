package paths

import (
	"encoding/binary"
	"strconv"
	"sync"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/percolator"
)

// jobHash tells one set of tags from another, nearly always.
func jobHash(tx *percolator.Tx) int { return int(xxhash.Sum64String(tx.Tags()) % jobHashes) }

const jobHashes = 1 << 14

// outbox gathers the changes to the edges out of one source. A message is the
// source, the hash of its job, and then a list of changes by target.
type outbox struct {
	source   string
	job      int
	messages [shards]encoder
	edges    encoder // lends its buffer to the source's own cell
}

func (b *outbox) add(target string, c change) {
	e := &b.messages[shardOf(target)]
	if len(e.data) == 0 {
		e.reset(b.source)
		e.data = binary.AppendUvarint(appendText(e.data, b.source), uint64(b.job))
	}
	encodeChange(e, target, c)
}

var outboxes = sync.Pool{New: func() any { return new(outbox) }}

func newOutbox(tx *percolator.Tx, source string) *outbox {
	b := outboxes.Get().(*outbox)
	b.source, b.job = source, jobHash(tx)
	return b
}

// post sends the messages, and is the last use of b.
func (g Graph) post(tx *percolator.Tx, b *outbox) {
	name := g.inName()
	for shard := range b.messages {
		if e := &b.messages[shard]; len(e.data) > 0 {
			tx.Send(name, strconv.Itoa(shard), e.data)
			e.reset("")
		}
	}
	outboxes.Put(b)
}

// openMessage leaves d at a message's changes.
func (d *decoder) openMessage(message []byte) (source []byte, job int) {
	d.data = message
	source, job = d.bytes(), d.int(jobHashes)
	d.node = append(d.node[:0], source...)
	return source, job
}

// TouchIn has [Graph.InChanged] called for node, even if no edge into it changes.
func (g Graph) TouchIn(tx *percolator.Tx, node string) {
	b := newOutbox(tx, "")
	b.add(node, change{})
	g.post(tx, b)
}
