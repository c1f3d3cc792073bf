package mongostore

import (
	"testing"

	"example.com/percolator/store"
	"example.com/percolator/store/mongostore/mongotest"
	"example.com/percolator/store/storetest"
)

func TestMain(m *testing.M) { mongotest.Main(m) }

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		uri := mongotest.URI(t)
		return func() (store.Store, error) { return Open(t.Context(), uri) }
	})
}
