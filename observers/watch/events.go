package watch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/audit"
	"example.com/percolator/observers/changes"
	"example.com/percolator/observers/history"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Kind is what an event tells of: a kind of [history.Difference], or one of those below.
type Kind = history.Kind

// The kinds of event that are no change of a page.
const (
	Finding Kind = "finding"
	Down    Kind = "down"
	Held    Kind = "held"
	Up      Kind = "up"
	Gap     Kind = "gap" // the feed dropped records that the watch had not read
	Trial   Kind = "test"
)

// Event is one thing that has happened.
type Event struct {
	URL  string    `json:"url"`
	Kind Kind      `json:"kind"`
	Time time.Time `json:"time"`

	What   history.What            `json:"what,omitzero"`
	Diff   string                  `json:"diff,omitzero"`
	Values map[string]history.Pair `json:"values,omitempty"`
	Pages  int                     `json:"pages,omitzero"` // that share a template's edit
	To     string                  `json:"to,omitzero"`    // where a page moved

	Rule    string `json:"rule,omitzero"`
	Target  string `json:"target,omitzero"`
	Message string `json:"message,omitzero"`
}

// Payload is the body of a webhook.
type Payload struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Watch     string    `json:"watch"`
	// Since is the moment to give `diff --since` for all that the message covers.
	Since  time.Time `json:"since"`
	Text   string    `json:"text"`
	Events []Event   `json:"events"`
	More   int       `json:"more"` // events that there was no room for
}

func (p Payload) encode() ([]byte, error) {
	var body strings.Builder
	err := api.WriteJSON(&body, p)
	return []byte(body.String()), err
}

// The bounds of a message.
const (
	maxEvents     = 100
	maxFindings   = 25
	maxEventBytes = 192 << 10 // of them all
	maxDiff       = 4 << 10
	maxValue      = 500
	maxTextLines  = 10
	maxTextLine   = 300
)

// eventList gathers events until it is full, and then counts them.
type eventList struct {
	s     *percolator.Snapshot
	ix    page.Index
	watch watch

	events      []Event
	bytes, more int
}

func newEventList(s *percolator.Snapshot, ix page.Index, w watch) *eventList {
	return &eventList{s: s, ix: ix, watch: w}
}

func (l *eventList) isFull() bool { return len(l.events) >= maxEvents || l.bytes >= maxEventBytes }

func (l *eventList) add(e Event) {
	e.Time, e.Diff, e.Message = e.Time.UTC(), shorten(e.Diff, maxDiff), shorten(e.Message, maxValue)
	for field, pair := range e.Values {
		for i, value := range pair {
			if text, ok := value.AsText(); ok {
				pair[i] = history.Text(shorten(text, maxValue))
			}
		}
		e.Values[field] = pair
	}
	encoded, err := json.Marshal(e)
	l.s.Fail(err)
	if l.isFull() {
		l.more++
		return
	}
	l.events, l.bytes = append(l.events, e), l.bytes+len(encoded)
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// shortenDiff keeps the start of each side of a long edit, where cutting its end off would leave only what was removed.
func shortenDiff(diff string) string {
	if len(diff) <= maxDiff {
		return diff
	}
	const linesOfAKind = 4
	var short strings.Builder
	var sign byte
	run := 0
	for line := range strings.Lines(diff) {
		if line[0] != sign {
			sign, run = line[0], 0
		}
		run++
		switch {
		case run <= linesOfAKind:
			short.WriteString(shorten(strings.TrimSuffix(line, "\n"), maxDiff/(3*linesOfAKind)) + "\n")
		case run == linesOfAKind+1:
			short.WriteString(string(sign) + "…\n")
		}
	}
	return short.String()
}

func (l *eventList) addChanges(records []changes.Change) {
	var last time.Time
	times := map[string]time.Time{}
	report := history.NewReport(l.s, l.ix, func(d history.Difference) {
		if d.Kind == history.SharedTemplate && !d.What.Has(l.watch.What...) {
			return
		}
		diff := cmp.Or(shortenDiff(d.Diff), strings.Join(d.Details(), "\n"))
		l.add(Event{URL: d.URL, Kind: d.Kind, Time: cmp.Or(times[d.URL], last), What: d.What, Diff: diff, Values: d.Values, Pages: d.Pages})
	})
	for _, c := range records {
		times[c.URL], last = c.Time, c.Time
		worthReading := len(c.What) > 0 && (!l.isFull() || l.watch.wantsTemplates())
		if worthReading && report.AddChange(c.URL, c.Version) {
			continue
		}
		e := Event{URL: c.URL, Kind: c.Kind, Time: c.Time, To: c.To}
		if len(c.What) > 0 {
			e.What = c.What
		}
		l.add(e)
	}
	report.Close()
}

// addFindings adds the errors that are new since a time, and returns the time to go on from.
func (l *eventList) addFindings(in page.Selection, since time.Time) time.Time {
	from := since
	if oldest := history.KeptSince(l.s, l.ix, time.Now()); from.Before(oldest) {
		from = oldest
	}
	found, next := audit.NewErrors(l.s, in, from)
	if next.Equal(from) {
		return since
	}
	found = slices.DeleteFunc(found, func(f audit.Finding) bool { return !in.Contains(f.URL) })
	for _, f := range found[:min(len(found), maxFindings)] {
		l.add(Event{URL: f.URL, Kind: Finding, Time: next, Rule: f.Rule, Target: f.TargetURL(), Message: f.Message})
	}
	l.more += max(len(found)-maxFindings, 0)
	return next
}

// headline says in one line what happened.
func (e Event) headline() string {
	d := history.Difference{URL: e.URL, Kind: e.Kind, What: e.What, Values: e.Values, Pages: e.Pages}
	line := d.Headline()
	switch {
	case e.Kind == Finding:
		line = e.Rule + " on " + e.URL + ": " + strings.TrimSpace(e.Target+" "+e.Message)
	case e.To != "":
		line += " -> " + e.To
	case e.Message != "":
		line += ": " + e.Message
	case len(e.Values) > 0:
		line += ": " + strings.Join(d.ValueLines(), "; ")
	}
	return shorten(api.Inline(line), maxTextLine)
}

// chatEscaper keeps a page's words from being markup or a mention in a chat.
var chatEscaper = strings.NewReplacer(" -> ", " → ", "&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b", "](", "]\u200b(")

func (l *eventList) payload(since, now time.Time) Payload {
	total := len(l.events) + l.more
	lines := []string{api.Count(total, "event") + " on " + shorten(l.watch.URL, maxTextLine)}
	for _, e := range l.events[:min(len(l.events), maxTextLines)] {
		lines = append(lines, e.headline())
	}
	if rest := total - (len(lines) - 1); rest > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", rest))
	}
	return Payload{
		Type: "percolator.events", Timestamp: now.UTC(), Watch: l.watch.ID, Since: since.UTC(),
		Text: chatEscaper.Replace(strings.Join(lines, "\n")), Events: l.events, More: l.more,
	}
}
