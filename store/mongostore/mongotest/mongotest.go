// Package mongotest gives tests a MongoDB database of their own.
//
// It uses the cluster whose URI is in PERCOLATOR_TEST_MONGO, or else starts one when
// a test first asks. A package that calls [URI] or [ReplicaSetURI] should also have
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

// lazyCluster is shared by a package's tests.
type lazyCluster struct {
	shards  int
	address func(*localcluster.Cluster) string

	once    sync.Once
	cluster *localcluster.Cluster
	err     error
}

var (
	sharded    = &lazyCluster{shards: 2, address: (*localcluster.Cluster).URI}
	replicaSet = &lazyCluster{shards: 1, address: func(c *localcluster.Cluster) string { return c.ShardURI(0) }}
)

func (l *lazyCluster) uri(t testing.TB) string {
	t.Helper()
	if given := os.Getenv("PERCOLATOR_TEST_MONGO"); given != "" {
		return given
	}
	skipUnlessInstalled(t)
	l.once.Do(func() {
		l.cluster, l.err = localcluster.Start(context.Background(), localcluster.Options{Shards: l.shards})
	})
	if l.err != nil {
		t.Fatal(l.err)
	}
	return l.address(l.cluster)
}

// Main runs the tests, stops the shared clusters that they started, and exits.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is like [Main], but returns the exit status.
func Run(m interface{ Run() int }) int {
	status := m.Run()
	for _, l := range []*lazyCluster{sharded, replicaSet} {
		if l.cluster == nil {
			continue
		}
		if err := l.cluster.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "mongotest:", err)
			status = 1
		}
	}
	return status
}

// URI returns the address of a new database on two shards, which is dropped when the test ends.
// It skips the test if there is no MongoDB to use.
func URI(t testing.TB) string {
	t.Helper()
	return newDatabase(t, sharded.uri(t))
}

// ReplicaSetURI is like [URI], with no shards. That takes far less of the processors.
func ReplicaSetURI(t testing.TB) string {
	t.Helper()
	return newDatabase(t, replicaSet.uri(t))
}

func newDatabase(t testing.TB, base string) string {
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
