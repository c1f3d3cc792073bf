// Package pipelinetest checks that a pipeline's results depend on its inputs
// alone, and not on the order of edits, races between them, or restarts.
package pipelinetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/errgroup"

	"example.com/percolator/percolator"
	"example.com/percolator/store/pebblestore"
)

// Pipeline describes what to check.
type Pipeline struct {
	Observers []percolator.Observer
	// Edit makes one random change to the inputs. Draw rows from a small set, so that edits meet.
	Edit func(tx *percolator.Tx, random *rand.Rand)
	// Inputs are the columns that Edit writes, and Outputs those that are compared.
	Inputs, Outputs []percolator.Column

	// Seed chooses the edits. How they interleave is up to the threads.
	Seed uint64
	// Rounds is how often the results are compared. Default 10.
	Rounds int
	// Writers edit at once, and each makes Edits in a round. Defaults: 4 and 40.
	Writers, Edits int
}

// ErrDiffers means that an output is not what a build from scratch gives.
var ErrDiffers = errors.New("the result differs from a build from scratch")

// settleTime is how long observers get before they are taken to be in a cycle.
const settleTime = time.Minute

// Check runs the pipeline on a store in memory. In each round, writers make edits
// while the observers run, and the power is cut half way. Once the work has settled,
// the inputs are copied to an empty store, and the outputs of the two must be equal.
// Rounds take turns between one-step and two-phase commits.
func (p Pipeline) Check(ctx context.Context) error {
	disk, outputs := vfs.NewCrashableMem(), 0
	for round := range cmp.Or(p.Rounds, 10) {
		twoPhase := round%2 == 1
		var afterCut *vfs.MemFS
		err := p.with(ctx, disk, twoPhase, func(db *percolator.DB) error {
			err := p.edit(ctx, db, 2*round)
			afterCut = disk.CrashClone(vfs.CrashCloneCfg{})
			return err
		})
		if err == nil {
			disk = afterCut
			err = p.with(ctx, disk, twoPhase, func(db *percolator.DB) error {
				if err := p.edit(ctx, db, 2*round+1); err != nil {
					return err
				}
				compared, err := p.compare(ctx, db)
				outputs += compared
				return err
			})
		}
		if err != nil {
			return fmt.Errorf("seed %d, round %d: %w", p.Seed, round+1, err)
		}
	}
	if outputs == 0 {
		return errors.New("nothing was checked: the Outputs never held a cell")
	}
	return nil
}

// with opens the pipeline on a disk for the length of use.
func (p Pipeline) with(ctx context.Context, disk vfs.FS, twoPhase bool, use func(*percolator.DB) error) error {
	st, err := pebblestore.Options{FS: disk}.Open("/store")
	if err != nil {
		return err
	}
	options := percolator.Options{TwoPhase: twoPhase, Workers: 4, Attempts: 2, Log: slog.New(slog.DiscardHandler)}
	db, err := options.Open(ctx, st, p.Observers...)
	if err != nil {
		return errors.Join(err, st.Close())
	}
	return errors.Join(use(db), db.Close(), st.Close())
}

// edit makes half a round's edits, and stops the observers wherever they have got to.
func (p Pipeline) edit(ctx context.Context, db *percolator.DB, half int) error {
	running, stop := context.WithCancel(ctx)
	var workers, writers errgroup.Group
	workers.Go(func() error { return db.Run(running) })
	for writer := range cmp.Or(p.Writers, 4) {
		writers.Go(func() error {
			seeds := rand.NewPCG(p.Seed, uint64(half)<<32|uint64(writer))
			for range (cmp.Or(p.Edits, 40) + 1) / 2 {
				seed := seeds.Uint64() // so that an edit which starts over is the same one
				err := db.Update(ctx, func(tx *percolator.Tx) error {
					p.Edit(tx, rand.New(rand.NewPCG(seed, 0)))
					return nil
				})
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := writers.Wait()
	stop()
	return errors.Join(err, workers.Wait())
}

type cells map[percolator.Cell]string

// settled lets the observers finish, and returns the cells of columns.
func settled(ctx context.Context, db *percolator.DB, columns []percolator.Column) (cells, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, settleTime, fmt.Errorf("the observers did not settle in %v", settleTime))
	defer cancel()
	if err := db.Settle(ctx); err != nil {
		return nil, err
	}
	found := cells{}
	return found, db.View(ctx, func(s *percolator.Snapshot) error {
		for _, column := range columns {
			for cell, value := range s.Scan(percolator.Table(column.Table)) {
				if cell.Column == column.Name {
					found[cell] = string(value)
				}
			}
		}
		return nil
	})
}

// compare returns how many outputs there are.
func (p Pipeline) compare(ctx context.Context, db *percolator.DB) (int, error) {
	inputs, err := settled(ctx, db, p.Inputs)
	if err != nil {
		return 0, err
	}
	got, err := settled(ctx, db, p.Outputs)
	if err != nil {
		return 0, err
	}
	want, err := p.fromScratch(ctx, inputs)
	if err != nil {
		return 0, fmt.Errorf("building from scratch: %w", err)
	}
	for _, cell := range slices.AppendSeq(slices.Collect(maps.Keys(got)), maps.Keys(want)) {
		if got.show(cell) != want.show(cell) {
			return 0, fmt.Errorf("%w: %v is %s, and should be %s", ErrDiffers, cell, got.show(cell), want.show(cell))
		}
	}
	return len(got), nil
}

func (p Pipeline) fromScratch(ctx context.Context, inputs cells) (outputs cells, err error) {
	err = p.with(ctx, vfs.NewMem(), false, func(db *percolator.DB) error {
		err := db.Update(ctx, func(tx *percolator.Tx) error {
			for cell, value := range inputs {
				tx.Set(cell, []byte(value))
			}
			return nil
		})
		if err == nil {
			outputs, err = settled(ctx, db, p.Outputs)
		}
		return err
	})
	return outputs, err
}

func (c cells) show(cell percolator.Cell) string {
	if value, ok := c[cell]; ok {
		return fmt.Sprintf("%q", value)
	}
	return "absent"
}
