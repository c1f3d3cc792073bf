package server

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// A row as it is stored. The fields are those of [percolator.RawRow].
type (
	// RawRow is a row with no snapshot taken and no lock resolved.
	RawRow struct {
		Table  string      `json:"table"`
		Row    string      `json:"row"`
		Cells  []RawCell   `json:"cells"`
		Notify []RawNotify `json:"notify"`
		Ack    []RawAck    `json:"ack"`
	}

	// RawCell is a cell's lock, if any, and its newest write.
	RawCell struct {
		Column string    `json:"column"`
		Lock   *RawLock  `json:"lock"`
		Write  *RawWrite `json:"write"`
	}

	// RawLock is a write that waits on its transaction's primary.
	RawLock struct {
		Primary  percolator.Timestamp `json:"primary"`
		Owner    uuid.UUID            `json:"owner"`
		ReadOnly bool                 `json:"read_only"`
		Data     RawData              `json:"data"`
	}

	// RawWrite is a committed version.
	RawWrite struct {
		Commit percolator.Timestamp `json:"commit"`
		Start  percolator.Timestamp `json:"start"`
		Data   RawData              `json:"data"`
	}

	// RawData is a value, or the number of chunks that hold it.
	RawData struct {
		Present bool   `json:"present"`
		Inline  []byte `json:"inline,omitempty"`
		Chunks  int    `json:"chunks"`
	}

	// RawNotify is one entry in the notify column.
	RawNotify struct {
		Observer string               `json:"observer"`
		Writer   percolator.Timestamp `json:"writer"`
		Weak     bool                 `json:"weak"`
		Locked   bool                 `json:"locked"`
		Messages int                  `json:"messages"`
	}

	// RawAck is what an observer's last run saw.
	RawAck struct {
		Observer string                 `json:"observer"`
		Version  int                    `json:"version"`
		Seen     []percolator.Timestamp `json:"seen"`
	}

	// LockedCell names a cell that holds a lock.
	LockedCell struct {
		Table  string `json:"table"`
		Row    string `json:"row"`
		Column string `json:"column"`
	}
)

func inspect(ctx context.Context, s *Service, q InspectRequest) (RawRow, error) {
	// A row may be named as it is, as spell writes it, or by a typed URL.
	names := []string{q.Row}
	if name, err := strconv.Unquote(q.Row); err == nil {
		names = append(names, name)
	} else if key, err := urlkey.Parse(q.Row); err == nil {
		names = append(names, key)
	}
	for _, name := range names {
		raw, err := s.index.DB().Inspect(ctx, q.Table, name)
		if err != nil || len(raw.Cells)+len(raw.Notify)+len(raw.Acks) > 0 {
			return rawRow(q.Table, name, raw), err
		}
	}
	return RawRow{}, fmt.Errorf("row %s of table %s: %w", spell(names[len(names)-1]), spell(q.Table), page.ErrNotFound)
}

func rawRow(table, name string, raw percolator.RawRow) RawRow {
	row := RawRow{table, spell(name), []RawCell{}, []RawNotify{}, []RawAck{}}
	data := func(d percolator.Data) RawData { return RawData{d.Present, d.Inline, d.Chunks} }
	for _, c := range raw.Cells {
		cell := RawCell{Column: spell(c.Column)}
		if l := c.Lock; l != nil {
			cell.Lock = &RawLock{l.Primary, l.Owner, l.ReadOnly, data(l.Data)}
		}
		if w := c.Write; w != nil {
			cell.Write = &RawWrite{w.Commit, w.Start, data(w.Data)}
		}
		row.Cells = append(row.Cells, cell)
	}
	for _, n := range raw.Notify {
		row.Notify = append(row.Notify, RawNotify(n))
	}
	for _, observer := range slices.Sorted(maps.Keys(raw.Acks)) {
		row.Ack = append(row.Ack, RawAck{observer, raw.Acks[observer].Version, raw.Acks[observer].Seen})
	}
	return row
}

func lockedCells(ctx context.Context, s *Service, _ api.None, emit func(LockedCell) error) error {
	cells, err := s.index.DB().LockedCells(ctx)
	if err != nil {
		return err
	}
	return emitAll(cells, func(c percolator.Cell) error { return emit(LockedCell{c.Table, spell(c.Row), spell(c.Column)}) })
}

// spell quotes a name that is not plain text, which JSON could not carry.
func spell(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return r == '\uFFFD' || !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
