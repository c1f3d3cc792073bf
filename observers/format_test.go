package observers_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/links"
	"example.com/percolator/percolator"
	"example.com/percolator/store/pebblestore"
)

// frozen was written by the first release, on both commit paths. It is never
// regenerated: a change that fails this test needs a migration.
const frozen = "testdata/format-1"

func TestFormatOneOpensWhole(t *testing.T) {
	t.Parallel()
	for name, fill := range map[string]func(r *Rig){
		"store": func(r *Rig) { r.Must(os.CopyFS(r.Dir, os.DirFS(filepath.Join(frozen, "store")))) },
		"backup": func(r *Rig) {
			st, err := pebblestore.Open(r.Dir)
			r.Must(err)
			r.Must(percolator.Restore(r.T.Context(), st, bytes.NewReader(readFrozen(r, "index.backup"))))
			r.Must(st.Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := &Rig{T: t, Dir: t.TempDir()}
			fill(r)
			r.Begin(t)
			wantFrozen(r, "pages.jsonl", r.Pages(""))
			wantFrozen(r, "links.jsonl", OfSite(r, links.Export, ""))
			r.Verify()
			wantFrozen(r, "changes.jsonl", r.News())
		})
	}
}

func readFrozen(r *Rig, name string) []byte {
	data, err := os.ReadFile(filepath.Join(frozen, name))
	r.Must(err)
	return data
}

// wantFrozen compares the fields that the records had then.
func wantFrozen[T any](r *Rig, name string, got []T) {
	want := slices.Collect(bytes.Lines(readFrozen(r, name)))
	Equal(r.T, "records in "+name, len(got), len(want))
	for i, line := range want {
		var then, now map[string]json.RawMessage
		r.Must(json.Unmarshal(line, &then))
		r.Must(json.Unmarshal([]byte(AsJSON(got[i])), &now))
		for field, value := range then {
			Equal(r.T, fmt.Sprintf("%s of %s", field, line), now[field], value)
		}
	}
}
