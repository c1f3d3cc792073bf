package pebblestore

import (
	"math/rand/v2"
	"os"
	"testing"

	"example.com/percolator/store"
)

func TestShortRunsDoNotRewriteWhatTheyLeftAlone(t *testing.T) {
	dir, bulk := t.TempDir(), make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(bulk)
	records := []store.Record{{Key: "cm bulk", Value: bulk}}
	copies := map[string]bool{}
	for range 30 {
		st, err := Open(dir)
		must(t, err)
		must(t, st.Commit(records))
		must(t, st.Close())
		records = []store.Record{{Key: "ca before", Value: []byte("x")}, {Key: "cz after", Value: []byte("x")}}
		for _, name := range glob(t, dir, "*") {
			if info, err := os.Stat(name); err == nil && matches(info.Name(), tableFiles) && info.Size() >= int64(len(bulk)) {
				copies[name] = true
			}
		}
	}
	if len(copies) == 0 || len(copies) > 2 {
		t.Errorf("the bulk was written to %d tables, want 1 or 2", len(copies))
	}
}

func TestOnlyBodiesGoToBlobFiles(t *testing.T) {
	dir, value := t.TempDir(), make([]byte, 100<<10)
	st, err := Open(dir)
	must(t, err)
	defer st.Close()
	for _, key := range []string{"a", "cb", "cbodies", bodiesStart + "page", "cbroken", "cc", "c\xff"} {
		must(t, st.Commit([]store.Record{{Key: key, Value: value}}))
	}
	must(t, st.db.Flush())
	// The value is all zeros, so a second compression would show too.
	blobs := glob(t, dir, blobFiles)
	info, err := os.Stat(blobs[0])
	must(t, err)
	if len(blobs) != 1 || int(info.Size())/len(value) != 1 {
		t.Errorf("the blob files are %q, and the first has %d bytes", blobs, info.Size())
	}
}
