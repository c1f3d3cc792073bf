package api

import (
	"testing"
	"time"

	"github.com/google/uuid"
)

func TestDefuse(t *testing.T) {
	for _, formula := range []string{"=1", "+1", "-1", "@A", "\t=1", "\r\n =1", "＝1"} {
		if got := defuse(formula); got != "'"+formula {
			t.Errorf("%q became %q", formula, got)
		}
	}
	for _, text := range []string{"", "a=1", "404"} {
		if got := defuse(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestCell(t *testing.T) {
	for _, c := range []struct {
		value any
		want  string
	}{
		{nil, ""},
		{(*int)(nil), ""},
		{[]string{}, ""},
		{new(404), "404"},
		{12.5, "12.5"},
		{false, "false"},
		{URL(`a"b`), `a"b`},
		{uuid.Nil, uuid.Nil.String()},
		{time.Unix(1, 5).In(time.FixedZone("", 3600)), "1970-01-01T00:00:01Z"},
		{map[string]string{"price": "<5"}, `{"price":"<5"}`},
	} {
		if got := Cell(c.value); got != c.want {
			t.Errorf("%#v became %q", c.value, got)
		}
	}
}
