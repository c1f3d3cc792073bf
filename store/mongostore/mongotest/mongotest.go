// Package mongotest gives tests a MongoDB database of their own.
//
// It uses the cluster whose URI is in PERCOLATOR_TEST_MONGO, or else starts one of
// two shards when a test first asks. A package that calls [URI] should also have
//
//	func TestMain(m *testing.M) { mongotest.Main(m) }
//
// without which that cluster outlives the tests on any system but Linux.
package mongotest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"example.com/percolator/store/mongostore/localcluster"
)

var (
	cluster *localcluster.Cluster
	start   = sync.OnceValue(func() (err error) {
		cluster, err = localcluster.Start(context.Background(), localcluster.Options{})
		return err
	})
)

// Main runs the tests, stops the shared cluster if they started it, and exits.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is like [Main], but returns the exit status.
func Run(m interface{ Run() int }) int {
	status := m.Run()
	if cluster != nil {
		if err := cluster.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "mongotest:", err)
			return 1
		}
	}
	return status
}

// URI returns the address of a new database, which is dropped when the test ends.
// It skips the test if there is no MongoDB to use.
func URI(t testing.TB) string {
	t.Helper()
	base := os.Getenv("PERCOLATOR_TEST_MONGO")
	if base == "" {
		skipUnlessInstalled(t)
		if err := start(); err != nil {
			t.Fatal(err)
		}
		base = cluster.URI()
	}
	name := "test_" + strings.ToLower(rand.Text())
	uri := WithDatabase(base, name)
	t.Cleanup(func() {
		if err := drop(uri, name); err != nil {
			t.Errorf("drop database %s: %v", name, err)
		}
	})
	return uri
}

// Cluster starts a cluster for one test alone, which may then kill its servers.
// It skips the test if MongoDB is not installed.
func Cluster(t testing.TB, o localcluster.Options) *localcluster.Cluster {
	t.Helper()
	skipUnlessInstalled(t)
	c, err := localcluster.Start(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// WithDatabase replaces the path of a MongoDB URI, whose list of hosts is not
// always something that net/url accepts.
func WithDatabase(uri, database string) string {
	uri, query, _ := strings.Cut(uri, "?")
	scheme, rest, _ := strings.Cut(uri, "://")
	hosts, _, _ := strings.Cut(rest, "/")
	return strings.TrimSuffix(scheme+"://"+hosts+"/"+database+"?"+query, "?")
}

func skipUnlessInstalled(t testing.TB) {
	t.Helper()
	if err := localcluster.Installed(); err != nil {
		t.Skip("skipped:", err)
	}
}

func drop(uri, database string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	client, err := mongo.Connect(options.Client().ApplyURI(uri))
	if err != nil {
		return err
	}
	defer func() { _ = client.Disconnect(ctx) }()
	return client.Database(database).Drop(ctx)
}
