package percolator_test

import (
	"bytes"
	"strings"
	"testing"

	"example.com/percolator/percolator"
)

func backupOf(p *process) []byte {
	var backup bytes.Buffer
	p.w.must(p.Backup(p.w.ctx, &backup))
	return backup.Bytes()
}

func (w *world) restore(backup []byte) error {
	return percolator.Restore(w.ctx, w.store, bytes.NewReader(backup))
}

func TestBackupMovesBetweenKindsOfStore(t *testing.T) {
	on(t, everyPath, func(w *world) {
		p := w.open(runCounter(0))
		p.update(func(tx *percolator.Tx) { tx.Set(cellX, []byte(bigValue)); tx.Set(at("empty"), nil) })
		w.must(p.Settle(w.ctx))
		p.set(cellY, "pending")

		// There and back again.
		for _, kind := range []path{map[bool]path{true: oneStep, false: shared}[w.shared], w.path} {
			to := newWorld(w.T, kind)
			to.must(to.restore(backupOf(p)))
			p = to.open(runCounter(0))
		}
		p.want(cellX, bigValue)
		wantEqual(w, "cells", p.count("t"), 3)
		wantPending(p, true)
		w.must(p.Settle(w.ctx))
		wantRuns(p, 3, 1)
		p.set(cellX, "small")
		w.must(p.Settle(w.ctx))
		p.want(cellOf("runs", "x"), "2")
		p.w.collectUntil(10, p) // three cells, their runs and acks, and the observer's registration
	})
}

func TestBackupWhileRunningIsOneSnapshot(t *testing.T) {
	on(t, everyPath, func(w *world) {
		a, b := w.pair()
		a.update(transfer)
		var backup []byte
		whileTransferring(a, func() {
			w.eventually("transfers are under way", func() bool { return a.count("t") > 4 })
			backup = backupOf(b)
		})
		to := newWorld(w.T, oneStep)
		w.must(to.restore(backup))
		to.open().view(func(s *percolator.Snapshot) {
			wantEqual(w, "total", balance(s), 0)
			wantEqual(w, "it has the accounts", cellsIn(s, "t") > 4, true)
		})
	})
}

func TestRestoreTakesAStoreThatWasOnlyOpened(t *testing.T) {
	on(t, everyPath, func(w *world) {
		source := newWorld(w.T, oneStep).open()
		source.set(cellX, "restored")
		w.open(copier("t", "u")).close()
		w.must(w.restore(backupOf(source)))
		w.open().want(cellX, "restored")
	})
}

func TestRestoreNeverOverwrites(t *testing.T) {
	on(t, everyPath, func(w *world) {
		p := w.open()
		backup := backupOf(p)
		p.set(cellX, "kept")
		p.close()
		w.wantError(w.restore(backup), percolator.ErrNotEmpty)
		w.open().want(cellX, "kept")
	})
}

func TestDamagedBackupIsRefused(t *testing.T) {
	on(t, []path{oneStep, shared}, func(w *world) {
		from := newWorld(w.T, oneStep).open()
		from.update(func(tx *percolator.Tx) {
			for _, row := range strings.Fields("a b c d e") {
				tx.Set(at(row), []byte(bigValue[:100_000]))
			}
		})
		backup := backupOf(from)
		flipped := bytes.Clone(backup)
		flipped[len(flipped)-1]++
		damaged := [][]byte{nil, []byte("some other file"), backup[:len(backup)-1], backup[:len(backup)-4], flipped}
		for tenths := range 10 {
			damaged = append(damaged, backup[:len(backup)*tenths/10])
		}
		for _, bad := range damaged {
			if w.restore(bad) == nil {
				w.Fatalf("%d bytes of %d were restored", len(bad), len(backup))
			}
		}
		if _, err := percolator.Open(w.ctx, w.store); err == nil || !strings.Contains(err.Error(), "unfinished restore") {
			w.Fatalf("opening half a restore gave %v", err)
		}
		w.must(w.restore(backup))
		wantEqual(w, "cells", w.open().count("t"), 5)
	})
}
