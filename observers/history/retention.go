package history

import (
	"context"
	"slices"
	"time"

	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// prunedTo is the row of the log up to which the pages have lost their expired versions.
var prunedTo = percolator.ColumnOf[string](horizon.Table, "pruned to")

// How much of the log one transaction goes over.
const (
	pruneRows  = 1024
	prunePages = 128
)

// prune drops the versions that ended longer ago than the retention, and that no mark needs.
func prune(ctx context.Context, ix page.Index) (err error) {
	retention := ix.Settings().HistoryRetention
	cutoff := time.Now().Add(-retention)
	for more := retention > 0; more && err == nil; {
		err = ix.DB().UpdateNoSync(ctx, func(tx *percolator.Tx) error {
			more = pruneSome(tx, cutoff)
			return nil
		})
	}
	return err
}

func pruneSome(tx *percolator.Tx, cutoff time.Time) (more bool) {
	var keys []string
	rows, last := 0, ""
	for row, entries := range logs.Scan(tx, percolator.Table(logs.Table).After(prunedTo.Get(tx, "")).Before(slotRow(cutoff))) {
		for _, e := range entries.decode(tx) {
			if e.replaces {
				keys = append(keys, e.key)
			}
		}
		rows, last = rows+1, row
		if rows == pruneRows || len(keys) >= prunePages {
			more = true
			break
		}
	}
	if rows == 0 {
		return false
	}
	prunedTo.Set(tx, "", last)
	if len(keys) > 0 && horizon.Get(tx, "").Before(cutoff) {
		horizon.Set(tx, "", cutoff) // or a longer retention would promise what has gone
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	tx.PrefetchRows(keys, page.Pages.Column, page.Responses.Column)
	marked := MarkTimes(tx)
	for _, key := range keys {
		prunePage(tx, key, cutoff, marked)
	}
	return more
}

func prunePage(tx *percolator.Tx, key string, cutoff time.Time, marked []time.Time) {
	dropped := false
	for row, v := range versions.Scan(tx, rowsOf(versions.Table, key).Before(rowOf(key, nanos(cutoff)))) {
		_, end := splitRow(row)
		if i, _ := slices.BinarySearchFunc(marked, v.start, time.Time.Compare); i < len(marked) && nanos(marked[i]) < end {
			continue
		}
		versions.Delete(tx, row)
		unlog(tx, key, v.stamp)
		dropped = true
	}
	if dropped {
		// Or a version could begin, unseen, with an answer that is dropped here.
		tx.Lock(page.Pages.At(key))
		present, _ := presentOf(new(page.Pages.Get(tx, key)))
		dropUnusedAnswers(tx, key, present.answer)
	}
}

// horizon is the time before which only marks are kept. A store that was made before it had history starts with one.
var horizon = percolator.ColumnOf[time.Time]("history state", "horizon")

// KeptSince returns the oldest time that a moment other than a mark may have. It is zero if all is kept.
func KeptSince(r percolator.Reader, ix page.Index, now time.Time) time.Time {
	oldest := horizon.Get(r, "")
	if retention := ix.Settings().HistoryRetention; retention > 0 && now.Add(-retention).After(oldest) {
		return now.Add(-retention)
	}
	return oldest
}

// setFirstHorizon notes that nothing is known of the past of a store that already has pages.
func setFirstHorizon(tx *percolator.Tx, _ string) (string, error) {
	for range tx.Scan(percolator.Table(page.Table)) {
		horizon.Set(tx, "", time.Now())
		break
	}
	return "", nil
}

func keepPruning(ctx context.Context, ix page.Index) error {
	if retention := ix.Settings().HistoryRetention; retention > 0 {
		pause := min(max(retention/10, logSlot), time.Hour)
		page.Repeat(ctx, ix, pause, "could not drop the versions that have expired", func() error { return prune(ctx, ix) })
	}
	return nil
}
