package pebblestore_test

import (
	"os"
	"syscall"
	"testing"

	"example.com/percolator/store"
	"example.com/percolator/store/pebblestore"
)

func TestASmallStoreTakesLittleDisk(t *testing.T) {
	dir := t.TempDir()
	st, err := pebblestore.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	if err := st.Commit([]store.Record{{Key: "key", Value: []byte("value")}}); err != nil {
		t.Fatal(err)
	}
	if err := st.Close(); err != nil {
		t.Fatal(err)
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			t.Fatal(err)
		}
		if allocated := 512 * info.Sys().(*syscall.Stat_t).Blocks; allocated > 1<<20 {
			t.Errorf("%s holds %d bytes and takes %d", file.Name(), info.Size(), allocated)
		}
	}
}
