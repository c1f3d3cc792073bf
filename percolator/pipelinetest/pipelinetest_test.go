package pipelinetest_test

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"testing"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/pipelinetest"
)

func TestForgottenDeletionIsFound(t *testing.T) {
	numbers, doubles := percolator.ColumnOf[int]("numbers", ""), percolator.ColumnOf[int]("doubles", "")
	check := func(forgetful bool) error {
		return pipelinetest.Pipeline{
			Observers: []percolator.Observer{{Name: "double", Watch: []percolator.Column{numbers.Column}, Run: func(tx *percolator.Tx, row string) error {
				if n := numbers.Get(tx, row); n != 0 || !forgetful {
					doubles.Put(tx, row, 2*n)
				}
				return nil
			}}},
			Edit:   func(tx *percolator.Tx, r *rand.Rand) { numbers.Put(tx, strconv.Itoa(r.IntN(30)), r.IntN(3)) },
			Inputs: []percolator.Column{numbers.Column}, Outputs: []percolator.Column{doubles.Column}, Rounds: 3,
		}.Check(t.Context())
	}
	if err := check(false); err != nil {
		t.Error(err)
	}
	if err := check(true); !errors.Is(err, pipelinetest.ErrDiffers) {
		t.Errorf("got %v", err)
	}
}
