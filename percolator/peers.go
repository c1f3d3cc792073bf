package percolator

import "context"

// peers is what a process knows of the store's other owners: [membership] on a
// shared store, and otherwise [alone].
type peers interface {
	join(context.Context) error
	leave(context.Context)
	// alive reports whether another owner may still be working on a lock's transaction.
	alive(context.Context, Lock) bool
	// lowestFloor returns a timestamp, at most own, below which no owner has anything open.
	lowestFloor(ctx context.Context, own Timestamp) (Timestamp, error)
	// collector reports whether it falls to this process to collect garbage.
	collector() bool

	// startWork announces that this process runs observers, until stop is called.
	startWork(ctx context.Context, takeShare bool) (stop func())
	// othersWork reports whether another process runs the observers.
	othersWork() bool
	// share returns the places [lo, hi) of the notify range that this process scans.
	share() (lo, hi int)
	// whileHolding returns a context that is done when place is no longer this process's alone.
	whileHolding(ctx context.Context, place int) (context.Context, context.CancelFunc)
}

type alone struct{}

func (alone) join(context.Context) error                                      { return nil }
func (alone) leave(context.Context)                                           {}
func (alone) alive(context.Context, Lock) bool                                { return false }
func (alone) lowestFloor(_ context.Context, own Timestamp) (Timestamp, error) { return own, nil }
func (alone) collector() bool                                                 { return true }
func (alone) startWork(context.Context, bool) func()                          { return func() {} }
func (alone) othersWork() bool                                                { return false }
func (alone) share() (lo, hi int)                                             { return 0, places }

func (alone) whileHolding(ctx context.Context, _ int) (context.Context, context.CancelFunc) {
	return ctx, func() {}
}
