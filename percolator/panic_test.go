package percolator_test

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"example.com/percolator/percolator"
	"example.com/percolator/store"
	"example.com/percolator/store/pebblestore"
)

// panicking is a store that panics when asked for the table "mine".
type panicking struct{ store.Store }

func (p panicking) Get(ctx context.Context, keys []string) ([][]byte, error) {
	if strings.HasPrefix(keys[0], "cmine\x00") {
		panic("the store is beyond repair")
	}
	return p.Store.Get(ctx, keys)
}

// The panic ends the process, so each case runs in a child.
func TestTrapStorePanicIsNotTakenForAnObservers(t *testing.T) {
	t.Parallel()
	if kind := os.Getenv("PANIC_IN"); kind != "" {
		settleOnPanickingStore(t, kind)
		return
	}
	for _, kind := range []string{"run", "perform"} {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "PANIC_IN="+kind, "TMPDIR="+t.TempDir())
		if out, err := child.CombinedOutput(); err == nil || !strings.Contains(string(out), "panic: the store is beyond repair") {
			t.Errorf("in %s, the process went on: %v\n%s", kind, err, out)
		}
	}
}

func settleOnPanickingStore(t *testing.T, kind string) {
	w := &world{T: t}
	st, err := pebblestore.Open(t.TempDir())
	w.must(err)
	defer st.Close()
	var db *percolator.DB
	step := func(tx *percolator.Tx) error { tx.Get(percolator.Cell{Table: "mine"}); return nil }
	db, err = percolator.Options{Attempts: 1}.Open(t.Context(), panicking{st},
		percolator.Observer{Name: "run", Run: func(tx *percolator.Tx, _ string) error { return step(tx) }},
		percolator.Observer{Name: "perform", Perform: func(ctx context.Context, _ string, _ [][]byte) error { return db.Update(ctx, step) }})
	w.must(err)
	defer db.Close()
	w.must(db.Update(t.Context(), func(tx *percolator.Tx) error { tx.Notify(kind, "x"); return nil }))
	t.Log(db.Settle(t.Context()))
}
