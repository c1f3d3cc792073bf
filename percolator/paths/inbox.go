package paths

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

// arrival is a change to an edge, as its target sees it.
type arrival struct {
	source string
	change
}

// appendArrival adds to a list in order of source, and of time within one source.
func appendArrival(list []arrival, a arrival) []arrival {
	if last := len(list) - 1; last >= 0 && list[last].source == a.source {
		list[last].change = list[last].then(a.change)
		return list
	}
	return append(list, a)
}

// sumBySource turns changes in order of time into one for each source, in their order.
func sumBySource(changes []arrival) []arrival {
	slices.SortStableFunc(changes, func(a, b arrival) int { return strings.Compare(a.source, b.source) })
	sums := changes[:0]
	for _, a := range changes {
		sums = appendArrival(sums, a)
	}
	return sums
}

// writeRun replaces e's data with changes, old labels included.
func (e *encoder) writeRun(target string, changes []arrival) {
	e.reset(target)
	for _, a := range changes {
		encodeChange(e, a.source, a.change)
	}
}

func (a arrival) changesNothing() bool { return a.had == a.has && bytes.Equal(a.old, a.label) }

// inbox is what some messages say about one target.
type inbox struct {
	arrivals []arrival // in order of source
	touched  bool
	expected int // changes, before they are summed
}

func (in *inbox) changes() []arrival {
	if in == nil {
		return nil
	}
	return in.arrivals
}

// growth returns how many more edges there are after changes.
func growth(changes []arrival) (edges int) {
	for _, a := range changes {
		if a.has {
			edges++
		}
		if a.had {
			edges--
		}
	}
	return edges
}

// byTarget sorts the changes in messages, which are oldest first.
func byTarget(messages [][]byte) (map[string]*inbox, error) {
	type sent struct {
		source string
		index  int
	}
	var d decoder
	sorted := make([]sent, len(messages))
	for i, message := range messages {
		source, _ := d.openMessage(message)
		sorted[i] = sent{string(source), i}
	}
	// One sort of the messages leaves every target's list in order.
	slices.SortFunc(sorted, func(a, b sent) int { return cmp.Or(strings.Compare(a.source, b.source), a.index-b.index) })
	// The first pass counts, so that all the lists can be cut from one.
	inboxes := make(map[string]*inbox, len(messages))
	var inboxOfChange []*inbox
	for _, m := range sorted {
		d.openMessage(messages[m.index])
		for _, ok := d.nextChange(); ok; _, ok = d.nextChange() {
			in := inboxes[string(d.node)]
			if in == nil {
				in = &inbox{}
				inboxes[string(d.node)] = in
			}
			in.expected++
			inboxOfChange = append(inboxOfChange, in)
		}
	}
	if d.err != nil {
		return nil, d.err
	}
	room := make([]arrival, len(inboxOfChange))
	for _, m := range sorted {
		d.openMessage(messages[m.index])
		for c, ok := d.nextChange(); ok; c, ok = d.nextChange() {
			in := inboxOfChange[0]
			inboxOfChange = inboxOfChange[1:]
			if in.arrivals == nil {
				in.arrivals, room = room[:0:in.expected], room[in.expected:]
			}
			if c.had || c.has {
				in.arrivals = appendArrival(in.arrivals, arrival{m.source, c})
			} else {
				in.touched = true
			}
		}
	}
	for _, in := range inboxes {
		in.arrivals = slices.DeleteFunc(in.arrivals, arrival.changesNothing)
	}
	return inboxes, nil
}
