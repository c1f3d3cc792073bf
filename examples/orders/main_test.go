package main

import (
	"testing"

	"example.com/percolator/examples/internal/apptest"
)

func TestTotalsFollowChanges(t *testing.T) {
	s := apptest.New(t, program)
	apply := func(text string, totals ...string) {
		t.Helper()
		s.Save("changes", text)
		s.Prints("apply changes")
		s.Prints("totals", totals...)
	}
	apply("\ufefforder 1 ann 5\r\n\r\norder 2\tbob 7\rorder 3 nobody 9\ncustomer ann north\ncustomer bob south", "north 5", "south 7")
	apply("customer bob north", "north 12")
	apply("order 2 bob -5", "north 0")
	apply("delete customer ann\ncustomer nobody east", "east 9", "north -5")
	apply("delete order 2\ndelete order 3\ndelete order 4")
}

func TestBadFileChangesNothing(t *testing.T) {
	s := apptest.New(t, program)
	for line, message := range map[string]string{"order 2 ann 1.5": "line 3: the amount", "remove order 1": "line 3: expected", "\xff": "not UTF-8"} {
		s.Save("changes", "customer ann north\norder 1 ann 5\n"+line)
		s.Fails("apply changes", 1, message)
	}
	s.Prints("totals")
}
