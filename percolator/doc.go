// Package percolator keeps derived data current, at a cost in proportion to what
// changed. It follows Percolator (Peng and Dabek, OSDI 2010): tables of cells,
// snapshot-isolation transactions across them, and observers, which run in
// transactions of their own after a cell that they watch has changed.
//
// [Open] a [DB] on a store with its observers, and declare columns with [ColumnOf].
// Write with [DB.Update] and read with [DB.View]. [DB.Run] is the workers, [DB.Wait]
// returns when they have nothing left to do, and [DB.Settle] is both in one call.
// The packages below this one are recipes for the hard parts of a pipeline: derive,
// reduce, paths and feed. Package pipelinetest checks a pipeline.
//
// The caller's duties:
//
//   - A transaction's function may run more than once, so it must have no effect
//     outside the transaction. Work that waits on the world belongs in
//     [Observer.Perform].
//   - Snapshot isolation allows write skew. In [DB.Update], use [Tx.Lock] on a cell
//     that a decision rests on. What an observer gets is checked for it, but not
//     what it scans.
//   - An observer sees the newest state, not each change. To undo what it derived
//     from an old value, it keeps what it needs of that value in a cell.
//   - Observers that wake each other must reach a fixed point. Writing a watched
//     cell's present value wakes no one, which is usually enough.
//   - After [ErrUnknownOutcome], read to learn whether the commit took effect.
//   - Close the DB, and then its store.
package percolator
