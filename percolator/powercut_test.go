package percolator_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/feed"
	"example.com/percolator/store/pebblestore"
)

const writers = 3

var changeFeed = feed.Feed{Name: "feed"}

// promises is what the DB has told its clients.
type promises struct {
	commits   [writers]int // each writer's acknowledged count
	timestamp percolator.Timestamp
	entries   []string // the feed, as far as it was read
}

// machine is a disk whose power fails at a chosen operation.
type machine struct {
	*world
	random *rand.Rand
	disk   *vfs.MemFS

	mu        sync.Mutex
	told      promises
	countdown int
	survivor  *vfs.MemFS // what the cut left of the disk
	kept      promises   // what had been told by then
	cut       context.CancelFunc
}

func (m *machine) tell(record func(*promises)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	record(&m.told)
}

// tick counts down to the cut. Writes to the disk tick, and so do commits that wait for none.
func (m *machine) tick() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.countdown--; m.countdown == 0 {
		m.kept = m.told
		m.survivor = m.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 45 * m.random.IntN(3), RNG: m.random})
		m.cut()
	}
}

// boot opens the store, checks it, and works until the power fails, which may be during recovery.
func (m *machine) boot(ticks int) {
	powered, cut := context.WithCancel(m.ctx)
	defer cut()
	m.cut, m.countdown = cut, ticks
	st, err := pebblestore.Options{FS: errorfs.Wrap(m.disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			m.tick()
		}
		return nil
	}))}.Open("/store")
	m.must(err)
	db, err := m.options.Open(m.ctx, st, changeFeed.Observer(), copier("count", "copy"))
	m.must(err)
	p := &process{DB: db, w: m.world}
	m.check(p)

	var clients sync.WaitGroup
	clients.Go(func() { _ = db.Run(powered) })
	clients.Go(func() { m.follow(powered, p) })
	for writer := range writers {
		clients.Go(func() { m.write(powered, p, writer) })
	}
	clients.Wait()
	m.must(m.ctx.Err())
	m.must(db.Close())
	m.must(st.Close())
	m.disk, m.told = m.survivor, m.kept
	m.told.entries = slices.Clone(m.told.entries)
}

func countOf(writer int) percolator.Cell { return cellOf("count", strconv.Itoa(writer)) }

// write commits until ctx is done. The last writer never waits for the disk, and is promised nothing.
func (m *machine) write(ctx context.Context, p *process, writer int) {
	durable, update := writer < writers-1, p.UpdateNoSync
	if durable {
		update = p.Update
	}
	for count := 0; update(ctx, func(tx *percolator.Tx) error {
		m.tell(func(told *promises) { told.timestamp = max(told.timestamp, tx.Timestamp()) })
		addTo(tx, countOf(writer), 1)
		count = numberIn(tx.Snapshot, countOf(writer))
		// The padding spreads a commit over several of the disk's blocks.
		tx.Set(cellOf("padded", strconv.Itoa(writer)), fmt.Appendf(nil, "%-*d", count%5*1500, count))
		transfer(tx)
		changeFeed.Append(tx, fmt.Append(nil, writer, count))
		return nil
	}) == nil; m.tick() {
		if durable {
			m.tell(func(told *promises) { told.commits[writer] = count })
		}
	}
}

func (m *machine) follow(ctx context.Context, p *process) {
	for read := len(m.told.entries); ctx.Err() == nil; time.Sleep(200 * time.Microsecond) {
		for entry, err := range changeFeed.Read(ctx, p.DB, feed.Cursor(read)) {
			if err == nil {
				read++
				m.tell(func(told *promises) { told.entries = append(told.entries, describe(entry)) })
			}
		}
	}
}

func describe(e feed.Entry) string {
	return fmt.Sprint(e.Cursor, e.Time.UnixNano(), " ", string(e.Data))
}

func (m *machine) check(p *process) {
	var counts, fed [writers]int
	p.view(func(s *percolator.Snapshot) {
		wantEqual(m.world, "timestamps rise", s.Timestamp() > m.told.timestamp, true)
		wantEqual(m.world, "total", balance(s), 0)
		for writer, acknowledged := range m.told.commits {
			var padded int
			_, _ = fmt.Sscan(string(s.Get(cellOf("padded", strconv.Itoa(writer)))), &padded)
			if counts[writer] = numberIn(s, countOf(writer)); counts[writer] < acknowledged || padded != counts[writer] {
				m.Fatalf("writer %d was told of commit %d, and its cells say %d and %d", writer, acknowledged, counts[writer], padded)
			}
		}
	})
	m.must(p.Settle(m.ctx))
	var entries []string
	for entry, err := range changeFeed.Read(m.ctx, p.DB, feed.Oldest) {
		m.must(err)
		var writer, count int
		_, err = fmt.Sscan(string(entry.Data), &writer, &count)
		m.must(err)
		fed[writer]++
		wantEqual(m.world, "a writer's next entry", count, fed[writer])
		entries = append(entries, describe(entry))
	}
	wantEqual(m.world, "entries by writer", fed, counts)
	seen := m.told.entries
	wantEqual(m.world, "the feed begins with what was read", len(entries) >= len(seen) && slices.Equal(entries[:len(seen)], seen), true)
	p.view(func(s *percolator.Snapshot) {
		for writer, count := range counts {
			wantEqual(m.world, "the observer's copy", numberIn(s, cellOf("copy", strconv.Itoa(writer))), count)
		}
	})
}

func TestPowerCuts(t *testing.T) {
	const cutsPerDisk = 10
	on(t, []path{oneStep, twoPhase, large}, func(w *world) {
		disks := 1
		if long {
			disks = 34
		}
		w.options.CollectEvery = 5 * time.Millisecond
		// On a busy machine every cut of a disk can come before there is anything to lose.
		commits, entries, seed := 0, 0, 0
		for ; seed < disks || commits == 0 || entries == 0; seed++ {
			m := &machine{world: w, random: rand.New(rand.NewPCG(uint64(seed), 0)), disk: vfs.NewCrashableMem()}
			for range cutsPerDisk {
				m.boot(1 + m.random.IntN(400))
			}
			commits, entries = commits+m.told.commits[0]+m.told.commits[1], entries+len(m.told.entries)
			m.boot(1) // to check the last cut
		}
		w.Logf("%d power cuts, %d acknowledged commits, %d feed entries read", seed*cutsPerDisk, commits, entries)
	})
}
