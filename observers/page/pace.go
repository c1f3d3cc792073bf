package page

import (
	"time"

	"example.com/percolator/percolator"
)

// Paces has a row for each site on which the schedule is overruled. After adding
// to it, call [Index.Reschedule], or pages take it up only when they are next fetched.
var Paces = percolator.ColumnOf[[]Pace]("paces", "")

// Pace is how often the daemon asks for a page. Where several apply, the shortest does.
type Pace struct {
	Owner string // who set it
	Key   string // empty for every page of the site
	Every time.Duration
}
