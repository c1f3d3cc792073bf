package percolator_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/percolator/percolator"
)

// Values of every size, cached or not, go round the smallest ring many times.
func TestCacheAgreesWithTheStoreAsItWraps(t *testing.T) {
	on(t, []path{oneStep}, func(w *world) {
		w.options.CacheBytes = 8 << 10
		p, random, model := w.open(), rand.New(rand.NewPCG(1, 1)), map[string]string{}
		for step := range 3000 {
			row, other := fmt.Sprint(random.IntN(60)), fmt.Sprint(random.IntN(60))
			p.view(func(old *percolator.Snapshot) {
				before := model[row]
				model[row] = strings.Repeat(fmt.Sprint(step%10), []int{0, 5, 5, random.IntN(2500)}[random.IntN(4)])
				p.update(func(tx *percolator.Tx) {
					tx.Delete(at(row))
					if model[row] != "" {
						tx.Set(at(row), []byte(model[row]))
					}
				})
				wantEqual(w, "an older snapshot's "+row, string(old.Get(at(row))), before)
			})
			p.want(at(other), model[other])
		}
	})
}

// Absent cells are looked up until the keys from before Open are in the filter, and through that moment.
func TestFilterKnowsCellsFromBeforeOpen(t *testing.T) {
	on(t, []path{oneStep}, func(w *world) {
		const cells = 2000
		p := w.open()
		p.update(func(tx *percolator.Tx) {
			for i := range cells {
				tx.Set(at(fmt.Sprint(i)), []byte("1"))
			}
		})
		p.close()
		p = w.open()
		p.view(func(old *percolator.Snapshot) {
			p.update(func(tx *percolator.Tx) { tx.Delete(at("1999")) })
			for i := range cells {
				p.want(at(fmt.Sprint(i, "absent")), "")
				wantEqual(w, fmt.Sprint("cell ", i), numberIn(old, at(fmt.Sprint(i))), 1)
			}
		})
	})
}
