package paths

import (
	"strings"

	"example.com/percolator/percolator"
)

// What one step of the migration moves.
const (
	migratedEdges = 4096
	migratedBytes = 4 << 20
)

func (g Graph) migrations() []percolator.Migration {
	return []percolator.Migration{{Version: 2, Name: g.Name + ": incoming edges as runs", Step: g.migrateEdges}}
}

// migrateEdges moves some edges out of format 1's table, which had a cell for each in its
// target's row. The position is a mark, since a node may be empty, and the last target seen.
func (g Graph) migrateEdges(tx *percolator.Tx, from string) (next string, err error) {
	const mark = "@"
	var targets []string
	arrivals := map[string][]arrival{}
	edges, bytes := 0, 0
	for cell, label := range tx.Scan(percolator.Table(g.Name + ".in").From(strings.TrimPrefix(from, mark))) {
		if arrivals[cell.Row] == nil {
			targets = append(targets, cell.Row)
		}
		arrivals[cell.Row] = append(arrivals[cell.Row], arrival{cell.Column, change{has: true, label: label}})
		tx.Delete(cell)
		edges, bytes = edges+1, bytes+len(cell.Row)+len(cell.Column)+len(label)
		if edges == g.scaled(migratedEdges) || bytes >= migratedBytes {
			next = mark + cell.Row
			break
		}
	}
	tx.PrefetchRows(targets, g.heads())
	runs := g.newRunWriter(tx)
	for _, target := range targets {
		runs.add(target, arrivals[target])
	}
	return next, nil
}
