package jobs

import "example.com/percolator/percolator"

// ToFormat2 moves the jobs from a table in order of age to one with the newest first.
var ToFormat2 = percolator.Migration{Version: 2, Name: "jobs", Step: func(tx *percolator.Tx, from string) (string, error) {
	old, moved := percolator.ColumnOf[Record]("jobs", ""), 0
	for row, j := range old.Scan(tx, percolator.Table(old.Table).From(from)) {
		if moved == 1024 {
			return row, nil
		}
		old.Delete(tx, row)
		j.store(tx)
		moved++
	}
	return "", nil
}}
