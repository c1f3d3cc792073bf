package localcluster_test

import (
	"strings"
	"testing"

	"example.com/percolator/store/mongostore"
	"example.com/percolator/store/mongostore/localcluster"
	"example.com/percolator/store/mongostore/mongotest"
)

func TestFolderKeepsTheData(t *testing.T) {
	o := localcluster.Options{Shards: 1, Dir: t.TempDir()}
	for want := uint64(1); want <= 2; want++ {
		t.Run("run", func(t *testing.T) {
			s, err := mongostore.Open(t.Context(), mongotest.Cluster(t, o).URI())
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			if got, err := s.Timestamps(t.Context(), 1); got != want || err != nil {
				t.Errorf("got timestamp %d and error %v, want %d", got, err, want)
			}
		})
	}
	if err := localcluster.Installed(); err != nil {
		t.Skip(err)
	}
	o.Shards = 2
	if _, err := localcluster.Start(t.Context(), o); err == nil || !strings.Contains(err.Error(), "another shape") {
		t.Errorf("starting with more shards gave %v", err)
	}
}
