package fetch

import (
	"errors"
	"io"
	"math"
	"math/bits"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Memory for bodies is bounded from the socket until Release.
//
// One budget that bodies drew on as they grew would deadlock, with every byte held by a half-read
// body that waits for more. So there are tiers, each with its own budget:
//
//  1. A small body is read on the strength of its connection, and pays once it is whole. A slow
//     host therefore holds nothing that the pages of other hosts need.
//  2. A larger one reserves in advance all that it can need in its tier: its length if that is
//     known, or else the tier's largest. If it outgrows the tier it moves up, keeping what it has
//     until then. Waits only point up, and the top tier waits only for Release, so none is circular.
//  3. The bodies being read from one host may reserve only a share of a tier.
var tiers = [...]struct{ largest, budget, share int64 }{
	{largest: 256 << 10, budget: 24 << 20},
	{largest: 2 << 20, budget: 32 << 20, share: 8 << 20},
	{largest: math.MaxInt64, budget: 72 << 20, share: 32 << 20},
}

// maxWindows is how many Brotli and zstd decoders may be at work.
const maxWindows = 8

type memory struct {
	budgets [len(tiers)]*semaphore.Weighted
	windows *semaphore.Weighted // taken before any budget
}

func newMemory() *memory {
	m := &memory{windows: semaphore.NewWeighted(maxWindows)}
	for i, tier := range tiers {
		m.budgets[i] = semaphore.NewWeighted(tier.budget)
	}
	return m
}

// shares are what one host may still reserve in each tier but the first.
type shares [len(tiers)]*semaphore.Weighted

func newShares() (s shares) {
	for i := 1; i < len(tiers); i++ {
		s[i] = semaphore.NewWeighted(tiers[i].share)
	}
	return s
}

// buffer holds one body.
type buffer struct {
	memory *memory
	shares *shares
	clock  *clock

	bytes          []byte
	pooled         *[]byte // where bytes came from, if from a pool
	tier           int
	reserved, used int64 // of the tier's budget, and of the host's share
	released       atomic.Bool
}

// fill reads r, which gives length bytes, or if that is negative at most limit.
func (b *buffer) fill(r io.Reader, length, limit int64) error {
	// One byte more lets a read find the end.
	size, most := int64(32<<10), limit+1
	if length >= 0 {
		size, most = length+1, length+1
	}
	for {
		if len(b.bytes) == cap(b.bytes) {
			if err := b.grow(min(max(size, 2*int64(len(b.bytes))), most), most); err != nil {
				return err
			}
		}
		n, err := r.Read(b.bytes[len(b.bytes):cap(b.bytes)])
		b.bytes = b.bytes[:len(b.bytes)+n]
		if errors.Is(err, io.EOF) {
			return b.settle()
		} else if err != nil {
			return err
		}
	}
}

// grow makes room for size bytes, in a body that will never need more than most.
func (b *buffer) grow(size, most int64) error {
	tier := b.tier
	for size > tiers[tier].largest {
		tier++
	}
	if tier > b.tier {
		if err := b.moveUp(tier, capacityFor(min(most, tiers[tier].largest))); err != nil {
			return err
		}
	}
	if size > maxPooled && len(b.bytes) > 0 { // these become garbage, so there are few steps
		size *= 2
		if size >= most/2 {
			size = most
		}
	}
	old, oldPooled := b.bytes, b.pooled
	b.bytes, b.pooled = allocate(size)
	b.bytes = append(b.bytes, old...)
	recycle(oldPooled)
	return nil
}

func (b *buffer) moveUp(tier int, need int64) error {
	used, reserved := min(need, tiers[tier].share), min(need, tiers[tier].budget)
	if err := b.clock.acquire(b.shares[tier], used); err != nil {
		return err
	}
	if err := b.clock.acquire(b.memory.budgets[tier], reserved); err != nil {
		b.shares[tier].Release(used)
		return err
	}
	b.giveBack(0)
	b.tier, b.reserved, b.used = tier, reserved, used
	return nil
}

// settle leaves a whole body paying for just what it holds.
func (b *buffer) settle() error {
	size := int64(cap(b.bytes))
	if b.tier > 0 {
		b.giveBack(min(size, b.reserved))
		return nil
	}
	if err := b.clock.acquire(b.memory.budgets[0], size); err != nil {
		return err
	}
	b.reserved = size
	return nil
}

// giveBack returns the host's share, and all of the reservation but keep.
func (b *buffer) giveBack(keep int64) {
	if b.used > 0 {
		b.shares[b.tier].Release(b.used)
	}
	b.memory.budgets[b.tier].Release(b.reserved - keep)
	b.reserved, b.used = keep, 0
}

func (b *buffer) release() {
	if b.released.CompareAndSwap(false, true) {
		recycle(b.pooled)
		b.bytes, b.pooled = nil, nil
		b.giveBack(0)
	}
}

// Buffers up to maxPooled come in powers of two, and are used again.
const (
	minPooled = 1 << 10
	maxPooled = 2 << 20
)

var pools [22]sync.Pool // by the logarithm of the capacity

func capacityFor(size int64) int64 {
	if size > maxPooled {
		return size
	}
	return 1 << bits.Len64(uint64(max(size, minPooled)-1))
}

func allocate(size int64) (bytes []byte, pooled *[]byte) {
	size = capacityFor(size)
	if size > maxPooled {
		return make([]byte, 0, size), nil
	}
	pooled, ok := pools[bits.TrailingZeros64(uint64(size))].Get().(*[]byte)
	if !ok {
		pooled = new(make([]byte, 0, size))
	}
	return *pooled, pooled
}

func recycle(pooled *[]byte) {
	if pooled != nil {
		pools[bits.TrailingZeros(uint(cap(*pooled)))].Put(pooled)
	}
}
