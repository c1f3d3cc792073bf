package wire_test

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"testing"
	"time"

	"example.com/percolator/percolator/wire"
)

type point struct{ x, y int }

func (p *point) Wire(c *wire.Codec) { wire.Int(c, &p.x); wire.Int(c, &p.y) }

type tree struct {
	Name     string
	Weight   float64
	Small    int8
	Leaf     bool
	Born     time.Time
	Hash     [4]byte
	Raw      []byte
	Pair     [2]string
	At       point
	Children []tree
}

func TestPlainValuesComeBack(t *testing.T) {
	full := tree{"a\x00", math.Inf(-1), -3, true, time.Date(1500, 1, 2, 3, 4, 5, 6, time.UTC), [4]byte{1, 2},
		bytes.Repeat([]byte{0}, 300), [2]string{"", "b"}, point{-1, 0}, []tree{{}, {Born: time.Unix(0, 0).UTC()}}}
	for _, want := range []tree{{}, full, {Children: []tree{full, full}}} {
		data, got := wire.Marshal(&want), full
		if err := wire.Unmarshal(data, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
		if wire.IsZero(data) != reflect.DeepEqual(want, tree{}) {
			t.Errorf("IsZero is wrong about %+v", want)
		}
	}
}

func TestIntsAndListsKeepTheirStoredForm(t *testing.T) {
	n, names := 300, []string{"a", "bc"}
	if got := string(wire.Marshal(&n)) + string(wire.Marshal(&names)); got != "\xac\x02"+"\x02\x01a\x02bc" {
		t.Errorf("got %q", got)
	}
}

func TestValuesGainFields(t *testing.T) {
	type oldItem struct{ A int }
	type newItem struct {
		A int
		B [2]byte
	}
	older := struct{ Items []oldItem }{[]oldItem{{1}, {2}}}
	var newer struct {
		Items []newItem
		Added tree
	}
	if err := wire.Unmarshal(wire.Marshal(&older), &newer); err != nil || !reflect.DeepEqual(newer.Items, []newItem{{A: 1}, {A: 2}}) {
		t.Errorf("got %+v, %v", newer, err)
	}
}

func TestDamageIsNoticed(t *testing.T) {
	for name, err := range map[string]error{
		"half a varint":   wire.Unmarshal([]byte{0x80}, new(int)),
		"half a string":   wire.Unmarshal([]byte{2, 'a'}, new(string)),
		"a missing item":  wire.Unmarshal([]byte{2, 1, 'a'}, new([]string)),
		"bytes left over": wire.Unmarshal([]byte{1, 1}, new(int)),
		"a long record":   wire.Unmarshal([]byte{1, 3, 1, 1, 1}, new([]point)),
		"an exact value":  wire.DecodeExact([]byte{1}, new(point)),
	} {
		if !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTypesThatWouldLoseDataAreRefused(t *testing.T) {
	for _, err := range []error{wire.Check[struct{ hidden int }](), wire.Check[[]*int](), wire.Check[map[string]int]()} {
		if err == nil {
			t.Error("a type was accepted")
		}
	}
}
