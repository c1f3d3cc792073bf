package history

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Mark is a name for the state of the index at one time. What it needs is kept until it is deleted.
type Mark struct {
	Name string    `json:"name"`
	Time time.Time `json:"time"`
	// Was is the time that the name stood for until it was given again.
	Was *time.Time `json:"was,omitempty"`
}

// MarkRequest names a mark.
type MarkRequest struct {
	Name string `json:"name" doc:"The mark's name."`
}

// SetMark names the present state. A name that is in use moves.
func SetMark(ctx context.Context, ix page.Index, q MarkRequest) (m Mark, err error) {
	name := strings.TrimSpace(q.Name)
	if _, isTime := parseTime(name, time.Now()); isTime || uuid.Validate(name) == nil {
		return m, api.Invalid("%q would be read as a time or a job, so it cannot name a mark", name)
	}
	if !isName(name) {
		return m, api.Invalid("a mark's name is up to 100 letters, digits and . _ - / + @, and begins with a letter or a digit")
	}
	err = ix.DB().Update(ctx, func(tx *percolator.Tx) error {
		m = Mark{Name: name, Time: time.Now().UTC(), Was: page.UnlessZero(release(tx, name))}
		marks.Set(tx, name, m.Time)
		return nil
	})
	return m, err
}

// DeleteMark drops a name, and the versions that only it has kept.
func DeleteMark(ctx context.Context, ix page.Index, q MarkRequest) (m Mark, err error) {
	m.Name = strings.TrimSpace(q.Name)
	err = ix.DB().Update(ctx, func(tx *percolator.Tx) error {
		if !isName(m.Name) || tx.Get(marks.At(m.Name)) == nil {
			return api.Errorf(api.CodeNotFound, "'percolator marks' lists them", "there is no mark %.100q", m.Name)
		}
		m.Time = release(tx, m.Name)
		marks.Delete(tx, m.Name)
		return nil
	})
	if err != nil {
		return m, err
	}
	return m, prune(ctx, ix)
}

// release has the retention look again at what has changed since a mark, if there is one, and returns its time.
func release(tx *percolator.Tx, name string) time.Time {
	t, found := marks.Find(tx, name)
	if found {
		prunedTo.Set(tx, "", min(prunedTo.Get(tx, ""), slotRow(t)))
	}
	return t
}

// Marks lists the marks, oldest first.
func Marks(ctx context.Context, ix page.Index, _ api.None, emit func(Mark) error) error {
	return ix.DB().View(ctx, func(s *percolator.Snapshot) error {
		send := page.Emitter(s, emit)
		for _, m := range allMarks(s) {
			send(m)
		}
		return nil
	})
}

func allMarks(r percolator.Reader) (all []Mark) {
	for name, t := range marks.Scan(r, percolator.Table(marks.Table)) {
		all = append(all, Mark{Name: name, Time: t})
	}
	slices.SortFunc(all, func(a, b Mark) int { return a.Time.Compare(b.Time) })
	return all
}

// MarkTimes returns the times of the marks, in order.
func MarkTimes(r percolator.Reader) (times []time.Time) {
	for _, m := range allMarks(r) {
		times = append(times, m.Time)
	}
	return times
}

// marks has the time of each mark, with its name as the row.
var marks = percolator.ColumnOf[time.Time]("marks", "")

// The length is checked apart, since a counted repetition would add milliseconds to every start.
var namePattern = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._/+@-]*$`)

const maxName = 100

func isName(typed string) bool {
	return utf8.RuneCountInString(typed) <= maxName && namePattern.MatchString(typed)
}
