package history

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// answers has a row for each response with content that has been replaced: its page's key, a zero byte and its id.
//
// A body is stored against the one that replaced it, so the deltas of a page lead to
// its live body. They never form a loop, since an answer that comes back loses its row.
var answers = percolator.ColumnOf[answer]("history answers", "")

// answerID tells a page's responses apart.
type answerID uint64

func idOf(content page.Hash, hasHeader bool, source uint64) answerID {
	if !hasHeader || content.IsZero() {
		return answerID(page.ShortHash(content))
	}
	return answerID(source)
}

func idOfResponse(r page.Response) answerID { return idOf(r.Content, r.HasHeader, r.Source()) }

// wholeEvery is how many answers there are, on average, to one that is stored whole. It bounds the cost of reading one.
const wholeEvery = 128

type answer struct {
	response       page.Response
	base           answerID // zero for deltas against nothing
	sent, rendered delta
}

func (a *answer) Wire(c *wire.Codec) {
	wire.Record(c, &a.response)
	wire.Int(c, &a.base)
	for _, d := range [...]*delta{&a.sent, &a.rendered} {
		wire.Int(c, &d.head)
		wire.Int(c, &d.tail)
		wire.String(c, &d.middle)
	}
}

// bodies is what a server sent, and what a browser made of it if the page was rendered.
type bodies struct{ sent, rendered []byte }

// shown returns the one that is parsed.
func (b bodies) shown(response page.Response) []byte {
	if response.Rendered.IsZero() {
		return b.sent
	}
	return b.rendered
}

func unpack(response page.Response, packed []byte) (b bodies, err error) {
	b.sent, err = page.Decompress(nil, packed)
	if err == nil && !response.Rendered.IsZero() {
		b.rendered, err = page.DecompressShown(nil, packed)
	}
	return b, err
}

func saveAnswer(tx *percolator.Tx, key string, before, after page.Response, packed []byte) {
	if before.Outcome == 0 {
		return
	}
	id, next := idOfResponse(before), idOfResponse(after)
	if id == next {
		return
	}
	if cell := answers.At(rowOf(key, uint64(next))); next != 0 && tx.Get(cell) != nil {
		tx.Delete(cell)
	}
	if id == 0 {
		return
	}
	own, err := unpack(before, tx.Get(page.Bodies.At(key)))
	if err != nil {
		return // `verify` names the damage, and the new body mends it
	}
	var base bodies
	switch {
	case after.Content == before.Content && after.Rendered == before.Rendered:
		base = own
	case next == 0 || id%wholeEvery == 0:
		next = 0
	default:
		base, err = unpack(after, packed)
		tx.Fail(err)
	}
	putAnswer(tx, key, answer{response: before, base: next}, own, base)
}

func putAnswer(tx *percolator.Tx, key string, a answer, own, base bodies) {
	var err error
	a.sent, err = newDelta(own.sent, base.sent)
	tx.Fail(err)
	a.rendered, err = newDelta(own.rendered, base.rendered)
	tx.Fail(err)
	answers.Set(tx, rowOf(key, uint64(idOfResponse(a.response))), a)
}

// recall returns a response that a page has given, with its bodies.
func recall(r percolator.Reader, key string, id answerID) (page.Response, bodies, error) {
	response := page.Responses.Get(r, key)
	live, seen := idOfResponse(response), map[answerID]bool{}
	var chain []answer
	for id != 0 && id != live {
		a, found := answers.Find(r, rowOf(key, uint64(id)))
		if !found || seen[id] {
			return response, bodies{}, fmt.Errorf("an earlier body of %s is missing", key)
		}
		seen[id] = true
		chain, id = append(chain, a), a.base
	}
	var b bodies
	var err error
	if id != 0 {
		b, err = unpack(response, r.Get(page.Bodies.At(key)))
	}
	for _, a := range slices.Backward(chain) {
		if err == nil {
			b.sent, err = a.sent.apply(b.sent)
		}
		if err == nil {
			b.rendered, err = a.rendered.apply(b.rendered)
		}
		response = a.response
	}
	if err != nil {
		return response, bodies{}, fmt.Errorf("an earlier body of %s: %w", key, err)
	}
	return response, b, nil
}

// dropUnusedAnswers deletes the answers that no version of a page shows, and stores anew those that were deltas against them.
func dropUnusedAnswers(tx *percolator.Tx, key string, present answerID) {
	used := map[answerID]bool{present: true}
	for _, v := range versions.Scan(tx, rowsOf(versions.Table, key)) {
		used[v.answer] = true
	}
	bases := map[answerID]answerID{}
	for row, a := range answers.Scan(tx, rowsOf(answers.Table, key)) {
		_, id := splitRow(row)
		bases[answerID(id)] = a.base
	}
	isUnused := func(id answerID) bool {
		_, stored := bases[id]
		return stored && !used[id]
	}
	for id, base := range bases {
		if !used[id] || !isUnused(base) {
			continue
		}
		response, own, err := recall(tx, key, id)
		if err != nil {
			continue // it is lost already, and must not stop the others from being dropped
		}
		for isUnused(base) {
			base = bases[base]
		}
		_, baseBodies, err := recall(tx, key, base)
		tx.Fail(err)
		putAnswer(tx, key, answer{response: response, base: base}, own, baseBodies)
	}
	for id := range bases {
		if !used[id] {
			answers.Delete(tx, rowOf(key, uint64(id)))
		}
	}
}

// delta makes one body out of another, its base. They share their first and last
// bytes, and the rest is compressed with the rest of the base as the dictionary.
type delta struct {
	head, tail int
	middle     []byte
}

// window lets a dictionary be of use in a body of up to this size.
const window = 8 << 20

var (
	encoders = sync.Pool{New: func() any {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window), zstd.WithLowerEncoderMem(true)) // the options are valid
		return e
	}}
	decoders = sync.Pool{New: func() any {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)) // the options are valid
		return d
	}}
)

func newDelta(body, base []byte) (d delta, err error) {
	shorter := min(len(body), len(base))
	for d.head < shorter && body[d.head] == base[d.head] {
		d.head++
	}
	for d.head+d.tail < shorter && body[len(body)-1-d.tail] == base[len(base)-1-d.tail] {
		d.tail++
	}
	own, dictionary := body[d.head:len(body)-d.tail], base[d.head:len(base)-d.tail]
	if len(own) == 0 {
		return d, nil
	}
	option := zstd.WithEncoderDictDelete()
	if len(dictionary) >= leastDictionary {
		option = zstd.WithEncoderDictRaw(1, dictionary)
	}
	e := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(e)
	var out bytes.Buffer
	if err := e.ResetWithOptions(&out, option); err != nil {
		return d, err
	}
	if _, err := e.Write(own); err != nil {
		return d, err
	}
	err = e.Close()
	d.middle = out.Bytes()
	return d, err
}

// leastDictionary is the size below which loading a dictionary costs more than it saves.
const leastDictionary = 256

func (d delta) apply(base []byte) ([]byte, error) {
	if d.head < 0 || d.tail < 0 || d.head+d.tail > len(base) {
		return nil, wire.ErrMalformed
	}
	body := bytes.NewBuffer(append(make([]byte, 0, len(base)+bytes.MinRead), base[:d.head]...))
	if len(d.middle) > 0 {
		decoder := decoders.Get().(*zstd.Decoder)
		defer decoders.Put(decoder)
		if err := decoder.ResetWithOptions(bytes.NewReader(d.middle), zstd.WithDecoderDictRaw(1, base[d.head:len(base)-d.tail])); err != nil {
			return nil, err
		}
		if _, err := io.Copy(body, decoder); err != nil {
			return nil, err
		}
	}
	return append(body.Bytes(), base[len(base)-d.tail:]...), nil
}
