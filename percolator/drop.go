package percolator

import (
	"context"
	"fmt"
)

// dropCells is how many cells one transaction drops.
const dropCells = 2048

// DropObserver returns a migration that does what [DB.DropObserver] does.
// If the observer is given to [Open] all the same, it starts afresh.
func DropObserver(version int, name string) Migration {
	return Migration{Version: version, Name: "drop observer " + name, Step: func(tx *Tx, from string) (string, error) {
		return tx.dropObserver(name, from), nil
	}}
}

// DropObserver deletes what the engine keeps for an observer that is no longer
// given to [Open]: its notifications, messages, acks and parked rows. The cells
// that the observer wrote stay.
func (db *DB) DropObserver(ctx context.Context, name string) error {
	if db.named[name] != nil {
		return fmt.Errorf("observer %q is in use; leave it out of Open before dropping it", name)
	}
	for from, next := "", ""; ; from = next {
		err := db.UpdateNoSync(ctx, func(tx *Tx) error {
			next = tx.dropObserver(name, from)
			return nil
		})
		if err != nil || next == "" {
			return db.durable(ctx, err)
		}
	}
}

// dropObserver deletes some of an observer's cells, and returns the key to go on from, or "".
func (tx *Tx) dropObserver(name, from string) (next string) {
	o, dropped := newObserver(Observer{Name: name}, 0), 0
	inKeyOrder := []Range{Table(o.ackTable), Table(o.notifyTable), Row(registryTable, name), RowPrefix(parkedTable, o.parkedRow(""))}
	for _, r := range inKeyOrder {
		r.lo = max(r.lo, from)
		for key := range tx.scanStored(r) {
			if dropped == dropCells {
				return key
			}
			tx.put(cellOf(key), nil)
			dropped++
		}
	}
	return ""
}
