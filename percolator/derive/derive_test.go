package derive_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"example.com/percolator/percolator"
	"example.com/percolator/percolator/derive"
	"example.com/percolator/percolator/internal/rig"
	"example.com/percolator/percolator/pipelinetest"
)

func TestMain(m *testing.M) { rig.Main(m, 4) }

type order struct {
	Customer string
	Amount   int
}

var (
	orders  = percolator.ColumnOf[order]("orders", "")
	regions = percolator.ColumnOf[string]("customers", "")
	first   = percolator.ColumnOf[int]("first", "") // by region, the amount of its first order
	revenue = derive.Sum[int]{Name: "revenue"}
	least   = derive.Min[float64]{Name: "least"}
	latest  = derive.Max[string]{Name: "latest"}
	sizes   = derive.Count{Name: "sizes"} // the regions that have so many orders

	join = derive.Rule[order]{Name: "join", From: orders, Uses: []percolator.Column{regions.Column},
		Func: func(run *derive.Run, id string, o order) error {
			if region, ok := regions.Find(run, o.Customer); ok {
				derive.Set(run, first, region, o.Amount)
				revenue.Add(run, region, o.Amount)
				least.Add(run, region, float64(o.Amount)/2)
				latest.Add(run, region, id)
			}
			return nil
		}}
	bySize = derive.Rule[derive.Total[int]]{Name: "by-size", From: revenue.Column(),
		Func: func(run *derive.Run, _ string, total derive.Total[int]) error {
			sizes.Add(run, strconv.Itoa(total.Count))
			return nil
		}}
	pipeline = []percolator.Observer{join.Observer(), revenue.Observer(), least.Observer(), latest.Observer(), bySize.Observer(), sizes.Observer()}
)

func edit(tx *percolator.Tx, r *rand.Rand) {
	customer, id := strconv.Itoa(r.IntN(4)), strconv.Itoa(r.IntN(13))
	switch r.IntN(7) {
	case 0:
		regions.Delete(tx, customer)
	case 1, 2:
		regions.Set(tx, customer, []string{"", "north", "n"}[r.IntN(3)])
	case 3:
		orders.Delete(tx, id)
	default:
		orders.Set(tx, id, order{customer, r.IntN(7) - 3})
	}
}

func all[T any](s *percolator.Snapshot, c percolator.TypedColumn[T]) map[string]T {
	return maps.Collect(c.Scan(s, percolator.Table(c.Table)))
}

// checkOutputs works every output out afresh.
func checkOutputs(t rig.T, s *percolator.Snapshot) {
	byRegion := map[string][]string{}
	for id, o := range orders.Scan(s, percolator.Table(orders.Table)) {
		if region, ok := regions.Find(s, o.Customer); ok {
			byRegion[region] = append(byRegion[region], id)
		}
	}
	firsts, sums, leasts, latests, counts := map[string]int{}, map[string]int{}, map[string]float64{}, map[string]string{}, map[string]int{}
	for region, ids := range byRegion {
		var amounts []int
		for _, id := range ids {
			amounts = append(amounts, orders.Get(s, id).Amount)
			sums[region] += orders.Get(s, id).Amount
		}
		firsts[region], leasts[region], latests[region] = amounts[0], float64(slices.Min(amounts))/2, slices.Max(ids)
		counts[strconv.Itoa(len(ids))]++
	}
	gotSums := map[string]int{}
	for region, total := range all(s, revenue.Column()) {
		gotSums[region], _ = total.Sum()
	}
	got := []any{all(s, first), gotSums, all(s, least.Column()), all(s, latest.Column()), all(s, sizes.Column())}
	if want := []any{firsts, sums, leasts, latests, counts}; !reflect.DeepEqual(got, want) {
		t.Fatal("got", got, "want", want)
	}
}

func TestOutputsFollowEdits(t *testing.T) {
	rig.Check(t, func(t *rapid.T, mode rig.Mode) {
		r := rig.Draw(t, mode, pipeline...)
		for _, seed := range rapid.SliceOfN(rapid.Uint64(), 4, 10).Draw(t, "edits") {
			r.Write(0, func(tx *percolator.Tx) {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 6 {
					edit(tx, random)
				}
			})
			r.Disturb(t)
		}
		r.Finish()
		r.Look(func(s *percolator.Snapshot) { checkOutputs(t, s) })

		r.Write(0, func(tx *percolator.Tx) {
			for id := range all(tx.Snapshot, orders) {
				orders.Delete(tx, id)
			}
		})
		r.Finish()
		r.Look(func(s *percolator.Snapshot) {
			for _, table := range []string{"join.runs", "join.readers", "derive.owners", "derive.others", "least.values", "sizes"} {
				for cell := range s.Scan(percolator.Table(table)) {
					t.Fatal(cell, "is left")
				}
			}
		})
	})
}

func TestConcurrentWritersGiveABuildFromScratch(t *testing.T) {
	err := pipelinetest.Pipeline{
		Observers: pipeline, Edit: edit, Rounds: 4, Inputs: []percolator.Column{orders.Column, regions.Column},
		Outputs: []percolator.Column{first.Column, revenue.Column().Column, least.Column().Column, latest.Column().Column, sizes.Column().Column},
	}.Check(t.Context())
	if err != nil {
		t.Error(err)
	}
}

func TestCellWithManyReaders(t *testing.T) {
	r := rig.New(t, rig.OneStep, percolator.Options{}, pipeline...)
	r.Write(0, func(tx *percolator.Tx) {
		for i := range 1300 {
			orders.Set(tx, strconv.Itoa(i), order{"big", i})
		}
	})
	r.Finish()
	r.Write(0, func(tx *percolator.Tx) { regions.Set(tx, "big", "south") })
	r.Finish()
	r.Look(func(s *percolator.Snapshot) { checkOutputs(t, s) })
}

// The customer comes and goes before its own observer has run, but an order sees it in between.
func TestCellThatCameAndWent(t *testing.T) {
	gone := false
	remover := percolator.Observer{Name: "remover", Watch: []percolator.Column{first.Column}, Run: func(tx *percolator.Tx, _ string) error {
		regions.Delete(tx, "c")
		gone = true
		return nil
	}}
	r := rig.New(t, rig.OneStep, percolator.Options{Workers: 1}, append([]percolator.Observer{remover}, pipeline...)...)
	r.Write(0, func(tx *percolator.Tx) { regions.Set(tx, "c", "west"); orders.Set(tx, "o", order{"c", 1}) })
	r.Finish()
	if !gone {
		t.Fatal("the order never saw its customer")
	}
	r.Look(func(s *percolator.Snapshot) { checkOutputs(t, s) })
}

func TestSumReportsOverflowAndRecovers(t *testing.T) {
	r := rig.New(t, rig.OneStep, percolator.Options{}, pipeline...)
	for id, step := range []struct {
		amount, sum int
		err         error
	}{{math.MaxInt, math.MaxInt, nil}, {2, 0, derive.ErrOverflow}, {math.MinInt, 1, nil}} {
		r.Write(0, func(tx *percolator.Tx) {
			regions.Set(tx, "c", "west")
			orders.Set(tx, strconv.Itoa(id), order{"c", step.amount})
		})
		r.Finish()
		r.Look(func(s *percolator.Snapshot) {
			if sum, err := revenue.Column().Get(s, "west").Sum(); sum != step.sum || !errors.Is(err, step.err) {
				t.Errorf("after %d: got %d, %v", step.amount, sum, err)
			}
		})
	}
}

func TestMistakesAreReported(t *testing.T) {
	limits, counter := percolator.ColumnOf[int]("limits", ""), percolator.ColumnOf[int]("counter", "")
	rule := derive.Rule[int]{Name: "climb", From: limits, Uses: []percolator.Column{counter.Column}, MaxDepth: 8,
		Func: func(run *derive.Run, row string, limit int) error {
			switch row {
			case "undeclared":
				regions.Get(run, "")
			case "scan":
				run.Scan(percolator.Table("counter"))
			}
			derive.Set(run, counter, row, min(counter.Get(run, row)+1, limit))
			return nil
		}}
	rig.EachMode(t, func(t *testing.T, mode rig.Mode) {
		r := rig.New(t, mode, percolator.Options{Attempts: 1, Log: slog.New(slog.DiscardHandler)}, rule.Observer())
		for row, want := range map[string]string{"endless": derive.ErrCycle.Error(), "undeclared": "not in its Uses", "scan": "cannot scan"} {
			r.Write(0, func(tx *percolator.Tx) { limits.Set(tx, row, math.MaxInt) })
			if err := r.Settle(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s: got %v", row, err)
			}
			r.Write(0, func(tx *percolator.Tx) { limits.Delete(tx, row) })
			r.Finish()
		}
		// A cycle that settles may do so again and again.
		for _, limit := range []int{4, 8, 12} {
			r.Write(0, func(tx *percolator.Tx) { limits.Set(tx, "settles", limit) })
			r.Finish()
		}
	})
}
