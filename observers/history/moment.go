package history

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Moment is a point in the past as people type it: an RFC 3339 time or date, a
// duration ago such as 24h or 7d, the id of a job for its end, or the name of a mark.
type Moment string

const momentHint = "give a time such as 2026-03-01T09:00:00Z, a date, a duration such as 24h, a job's id, or a name from 'percolator marks'"

// Resolve returns the time that m stands for. It fails if the pages as they were then are not kept.
func (m Moment) Resolve(r percolator.Reader, ix page.Index) (time.Time, error) {
	typed, now := strings.TrimSpace(string(m)), time.Now()
	t, isTime := parseTime(typed, now)
	switch id, err := uuid.Parse(typed); {
	case isTime:
	case isName(typed) && r.Get(marks.At(typed)) != nil:
		return marks.Get(r, typed), nil
	case err == nil:
		if t, err = endOf(r, ix, id); err != nil {
			return t, err
		}
	case isName(typed):
		return t, api.Errorf(api.CodeNotFound, momentHint, "there is no mark %q", typed)
	default:
		return t, api.Errorf(api.CodeInvalid, momentHint, "%.100q is not a moment", typed)
	}
	if t.After(now.Add(time.Minute)) {
		return t, api.Errorf(api.CodeInvalid, momentHint, "%s is in the future", api.Cell(t))
	}
	if oldest := KeptSince(r, ix, now); t.Before(oldest) {
		return t, api.Errorf(api.CodeExpired, "a mark keeps a moment for good, and the setting history.retention says how long the others are kept",
			"%s is before the history that is kept, which begins at %s", api.Cell(t), api.Cell(oldest))
	}
	return t, nil
}

func endOf(r percolator.Reader, ix page.Index, id uuid.UUID) (time.Time, error) {
	j, err := ix.Job(r, id)
	switch {
	case err != nil:
		return time.Time{}, err
	case j.Ended == nil:
		return time.Time{}, api.Errorf(api.CodeUnsettled, fmt.Sprintf("run 'percolator wait %s' first", id), "job %s has not ended", id)
	}
	return *j.Ended, nil
}

func parseTime(typed string, now time.Time) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, strings.ToUpper(strings.Replace(typed, " ", "T", 1))); err == nil {
			return t.UTC(), true
		}
	}
	ago, err := ParseDuration(typed)
	return now.Add(-ago).UTC(), err == nil
}

var leadingDays = regexp.MustCompile(`^(\d{1,5})d(.*)$`)

// ParseDuration reads a duration such as 90m, 7d or 1d12h, which is not negative.
func ParseDuration(typed string) (d time.Duration, err error) {
	days, rest := 0, typed
	if parts := leadingDays.FindStringSubmatch(typed); parts != nil {
		days, _ = strconv.Atoi(parts[1]) // five digits at most
		rest = "0s" + parts[2]
	}
	d, err = time.ParseDuration(rest)
	d += time.Duration(days) * 24 * time.Hour
	if err != nil || d < 0 {
		return 0, errors.New("it must be a duration such as 30m, 24h or 7d")
	}
	return d, nil
}
