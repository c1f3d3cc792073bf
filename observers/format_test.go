package observers

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"example.com/percolator/percolator"
	"example.com/percolator/store/pebblestore"
)

// frozen was written by the first release, on both commit paths. It is never
// regenerated: a change that fails this test needs a migration.
const frozen = "testdata/format-1"

func TestFormatOneOpensWhole(t *testing.T) {
	for name, fill := range map[string]func(r *rig){
		"store": func(r *rig) { r.must(os.CopyFS(r.dir, os.DirFS(filepath.Join(frozen, "store")))) },
		"backup": func(r *rig) {
			st, err := pebblestore.Open(r.dir)
			r.must(err)
			r.must(percolator.Restore(r.ctx, st, bytes.NewReader(readFrozen(r, "index.backup"))))
			r.must(st.Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := &rig{t: t, ctx: t.Context(), dir: t.TempDir()}
			fill(r)
			r.open()
			defer r.close()
			r.verify()
			wantFrozen(r, "pages.jsonl", list(r, r.ExportPages, ""))
			wantFrozen(r, "links.jsonl", list(r, r.ExportLinks, ""))
			wantFrozen(r, "changes.jsonl", r.news())
		})
	}
}

func readFrozen(r *rig, name string) []byte {
	data, err := os.ReadFile(filepath.Join(frozen, name))
	r.must(err)
	return data
}

func wantFrozen[T any](r *rig, name string, got []T) {
	var want []T
	for line := range bytes.Lines(readFrozen(r, name)) {
		var record T
		r.must(json.Unmarshal(line, &record))
		want = append(want, record)
	}
	if len(want) == 0 || !reflect.DeepEqual(got, want) {
		r.t.Errorf("%s: got %+v, want %+v", name, got, want)
	}
}
