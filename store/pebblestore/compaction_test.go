package pebblestore_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"example.com/percolator/store"
	"example.com/percolator/store/pebblestore"
)

func TestShortRunsDoNotRewriteWhatTheyLeftAlone(t *testing.T) {
	dir, bulk := t.TempDir(), make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(bulk)
	records := []store.Record{{Key: "cm bulk", Value: bulk}}
	copies := map[string]bool{}
	for range 30 {
		st, err := pebblestore.Open(dir)
		if err != nil {
			t.Fatal(err)
		}
		if err := st.Commit(records); err != nil {
			t.Fatal(err)
		}
		if err := st.Close(); err != nil {
			t.Fatal(err)
		}
		records = []store.Record{{Key: "ca before", Value: []byte("x")}, {Key: "cz after", Value: []byte("x")}}
		tables, _ := filepath.Glob(filepath.Join(dir, "*.sst"))
		for _, name := range tables {
			if info, err := os.Stat(name); err == nil && info.Size() >= int64(len(bulk)) {
				copies[name] = true
			}
		}
	}
	if len(copies) == 0 || len(copies) > 2 {
		t.Errorf("the bulk was written to %d tables, want 1 or 2", len(copies))
	}
}
