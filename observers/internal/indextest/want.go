package indextest

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers/changes"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// AsJSON returns a value as one line of JSON.
func AsJSON[T any](v T) string {
	encoded, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// Equal compares two values by their JSON.
func Equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if got, want := AsJSON(got), AsJSON(want); got != want {
		t.Fatalf("%s:\n got %s\nwant %s", what, got, want)
	}
}

// SameLines compares the index's lines with another's, in any order.
func SameLines(t *testing.T, other string, got, want []string) {
	t.Helper()
	if extra, missing := Only(got, want), Only(want, got); extra != "" || missing != "" || len(got) != len(want) {
		t.Fatalf("only the index has\n%s\nonly %s has\n%s", extra, other, missing)
	}
}

// Only returns those of these lines that are not among those.
func Only(these, those []string) string {
	those = slices.Sorted(slices.Values(those))
	return strings.Join(slices.DeleteFunc(slices.Sorted(slices.Values(these)), func(line string) bool {
		_, found := slices.BinarySearch(those, line)
		return found
	}), "\n")
}

// WantLines compares a line for each item, without the site's origin, in any order.
func WantLines[T any](t *testing.T, site *testsite.Site, items []T, line func(T) string, want ...string) {
	t.Helper()
	var got []string
	for _, item := range items {
		got = append(got, strings.TrimSpace(strings.ReplaceAll(line(item), site.URL+"/", "/")))
	}
	if got, want := slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Fatalf("got\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(want, "\n\t"))
	}
}

// StateLine is a line such as "/a ok".
func StateLine(p page.Record) string { return p.URL + " " + string(p.State) }

// WantPages takes the whole export as lines such as "/a ok".
func (r *Rig) WantPages(site *testsite.Site, want ...string) {
	r.T.Helper()
	WantLines(r.T, site, r.Pages(""), StateLine, want...)
}

// WantNews takes lines such as "added /a".
func (r *Rig) WantNews(site *testsite.Site, want ...string) {
	r.T.Helper()
	WantLines(r.T, site, r.News(), func(c changes.Change) string { return string(c.Kind) + " " + c.URL + " " + c.To }, want...)
}

// WantState takes a page's state and a part of its reason, which is empty only for none.
func (r *Rig) WantState(url string, state page.State, reason string) {
	r.T.Helper()
	if p := r.Page(url); p.State != state || !strings.Contains(p.Reason, reason) || reason == "" && p.Reason != "" {
		r.T.Fatalf("%s is %s (%s), want %s (%s)", url, p.State, p.Reason, state, reason)
	}
}

// WantRequests takes a path for each request since traffic was last taken, apart from those for robots.txt.
func WantRequests(t *testing.T, site *testsite.Site, want ...string) {
	t.Helper()
	var paths []string
	for path, n := range site.TakeTraffic().Requests {
		if path != testsite.RobotsPath {
			paths = append(paths, slices.Repeat([]string{path}, n)...)
		}
	}
	WantLines(t, site, paths, func(path string) string { return path }, want...)
}

// Damage is a way in which a cell can be wrong.
type Damage string

// The kinds of damage.
const (
	Deleted Damage = "deleting"
	Copied  Damage = "adding a copy of"
	Altered Damage = "altering"
)

// WantDamageFound damages every cell of some tables in every way, one at a time,
// and wants `verify` to find it, unless it is excused. Each table must have a cell.
func (r *Rig) WantDamageFound(tables []string, excused func(percolator.Cell, Damage) bool) {
	r.T.Helper()
	r.Verify()
	r.Stop()
	defer r.Work(r.Index.Run)
	for _, table := range tables {
		cells := map[percolator.Cell][]byte{}
		r.Update(func(tx *percolator.Tx) {
			for cell, value := range tx.Scan(percolator.Table(table)) {
				cells[cell] = value
			}
		})
		if len(cells) == 0 {
			r.T.Errorf("the table %s is empty", table)
		}
		for cell, value := range cells {
			stray := percolator.Cell{Table: table, Row: cell.Row + "stray", Column: cell.Column}
			damages := map[Damage]func(*percolator.Tx){
				Deleted: func(tx *percolator.Tx) { tx.Delete(cell) },
				Copied:  func(tx *percolator.Tx) { tx.Set(stray, value) },
			}
			if len(value) > 0 {
				damages[Altered] = func(tx *percolator.Tx) { tx.Set(cell, append([]byte{value[0] ^ 1}, value[1:]...)) }
			}
			for how, damage := range damages {
				if (excused == nil || !excused(cell, how)) && !r.finds(damage) {
					r.T.Errorf("%s %v went unnoticed", how, cell)
				}
			}
		}
	}
}

// finds never commits the damage, so no observer mends it.
func (r *Rig) finds(damage func(*percolator.Tx)) bool {
	undo := errors.New("undo")
	return !errors.Is(r.Index.DB().Try(r.Ctx, func(tx *percolator.Tx) error {
		damage(tx)
		r.Index.Check(tx.Snapshot, func(page.Difference) error { return errors.New("found") })
		return undo
	}), undo)
}
