package api

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Format is how an answer is written. A [Command] may have others of its own.
type Format string

// The formats of a list.
const (
	Text      Format = "text" // for people, which only a command writes
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
)

// WriteJSON writes a value as one line of JSON.
func WriteJSON(w io.Writer, value any) error { return newJSONEncoder(w).Encode(value) }

func newJSONEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// csvEncoder writes the header, and returns a function that writes a record's rows in one piece.
func csvEncoder[R any](w io.Writer, header []string, rows func(R, func([]string))) (func(R) error, error) {
	var pending bytes.Buffer
	encoder := csv.NewWriter(&pending)
	add := func(cells []string) {
		for i, cell := range cells {
			cells[i] = defuse(cell)
		}
		_ = encoder.Write(cells) // to memory
	}
	flush := func() error {
		encoder.Flush()
		_, err := pending.WriteTo(w)
		return err
	}
	add(slices.Clone(header))
	return func(record R) error {
		rows(record, add)
		return flush()
	}, flush()
}

// defuse keeps a spreadsheet from taking a cell for a formula.
func defuse(cell string) string {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }))
	if strings.ContainsRune("=+-@＝＋－＠", first) {
		return "'" + cell
	}
	return cell
}

// columns are the JSON fields of a record.
type columns []column

type column struct {
	name  string
	index []int
}

func columnsOf(record reflect.Type) (all columns) {
	for _, f := range reflect.VisibleFields(record) {
		if name, _ := jsonName(f); name != "" {
			all = append(all, column{name, f.Index})
		}
	}
	return all
}

func (all columns) names() (names []string) {
	for _, c := range all {
		names = append(names, c.name)
	}
	return names
}

func (all columns) cells(record any) []string {
	value, cells := reflect.ValueOf(record), make([]string, len(all))
	for i, c := range all {
		if field, err := value.FieldByIndexErr(c.index); err == nil {
			cells[i] = cell(field)
		}
	}
	return cells
}

// Cell writes a value for a table: nothing for null, a time in UTC to the second, and a list or a record as JSON.
func Cell(value any) string { return cell(reflect.ValueOf(value)) }

func cell(value reflect.Value) string {
	value = reflect.Indirect(value)
	switch kind := value.Kind(); {
	case kind == reflect.String:
		return value.String()
	case kind == reflect.Invalid, (kind == reflect.Slice || kind == reflect.Map) && value.Len() == 0:
		return ""
	case value.Type() == reflect.TypeFor[time.Time]():
		return value.Interface().(time.Time).UTC().Format(time.RFC3339)
	}
	var encoded strings.Builder
	if err := WriteJSON(&encoded, value.Interface()); err != nil {
		return fmt.Sprint(value)
	}
	text := strings.TrimSpace(encoded.String())
	if strings.HasPrefix(text, `"`) {
		_ = json.Unmarshal([]byte(text), &text) // it was just written
	}
	return text
}

// Printable replaces what a terminal would obey, or that would reorder the text around it.
func Printable(r rune) rune {
	if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
		return unicode.ReplacementChar
	}
	return r
}

// Inline makes text printable, and keeps it on its line and in its column.
func Inline(text string) string {
	return strings.Join(strings.Fields(strings.Map(Printable, text)), " ")
}

// Count writes a number with its noun, such as "1 page" or "2 pages".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
