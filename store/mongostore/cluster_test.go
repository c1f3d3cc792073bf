package mongostore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"golang.org/x/sync/errgroup"

	"example.com/percolator/store"
	"example.com/percolator/store/mongostore/localcluster"
	"example.com/percolator/store/mongostore/mongotest"
)

func TestTwoShards(t *testing.T) {
	cluster := mongotest.Cluster(t, localcluster.Options{})
	t.Run("SpreadAndScan", func(t *testing.T) { testSpreadAndScan(t, cluster) })
	t.Run("LostReplyIsUnknown", func(t *testing.T) { testLostReply(t, cluster) })
	t.Run("RacingOpeners", func(t *testing.T) {
		var group errgroup.Group
		for range 4 {
			group.Go(func() error {
				s, err := Open(t.Context(), cluster.URI()+"raced")
				if err != nil {
					return err
				}
				return s.Close()
			})
		}
		must(t, group.Wait())
	})
}

func testSpreadAndScan(t *testing.T, cluster *localcluster.Cluster) {
	s := mustOpen(t, cluster.URI())
	before, opened := s.Stats(), s.clock.advance(nil)
	_, err := s.Apply(t.Context(), ascending("k", 1000))
	must(t, err)
	if got, want := s.Stats(), (Stats{before.RoundTrips + 1, before.DocumentsWritten + 1000}); got != want {
		t.Errorf("one batch took the stats from %+v to %+v", before, got)
	}
	written := s.clock.advance(nil)
	if !written.After(opened) {
		t.Errorf("a write took the clock from %v to %v", opened, written)
	}
	counts, err := s.DocumentsByShard(t.Context())
	must(t, err)
	if len(counts) != 2 || counts["shard0"] < 400 || counts["shard1"] < 400 {
		t.Errorf("ascending keys spread as %v", counts)
	}

	shard := mustConnect(t, cluster.ShardURI(0)).Database("percolator")
	must(t, shard.RunCommand(t.Context(), bson.M{"profile": 2}).Err())
	_, _, err = s.Scan(t.Context(), "k000500", "l", 10)
	must(t, err)
	var profile struct {
		PlanSummary  string `bson:"planSummary"`
		DocsExamined int    `bson:"docsExamined"`
		Command      struct {
			MaxTimeMS   int64 `bson:"maxTimeMS"`
			ReadConcern struct {
				Level string
				After bson.Timestamp `bson:"afterClusterTime"`
			} `bson:"readConcern"`
		}
	}
	must(t, shard.Collection("system.profile").FindOne(t.Context(), bson.M{"command.find": "records"}).Decode(&profile))
	if profile.PlanSummary != "IXSCAN { _id: 1 }" || profile.DocsExamined > 10 {
		t.Errorf("a scan for 10 records cost one shard %+v", profile)
	}
	if c := profile.Command; c.MaxTimeMS == 0 || c.ReadConcern.Level != "majority" || c.ReadConcern.After.Before(written) {
		t.Errorf("after a write at %v, the shard was asked to read with %+v", written, c)
	}
}

// testLostReply cuts the connection after the server has made a write. Sent
// again, the write would conflict with itself.
func testLostReply(t *testing.T, cluster *localcluster.Cluster) {
	var cut atomic.Bool
	proxy := listen(t, func(client net.Conn) {
		server, err := net.Dial("tcp", strings.Trim(strings.TrimPrefix(cluster.URI(), "mongodb:"), "/"))
		if err != nil {
			return
		}
		defer server.Close()
		for {
			request, err := readMessage(client)
			if err != nil {
				return
			}
			_, _ = server.Write(request)
			reply, err := readMessage(server)
			if err != nil || bytes.Contains(request, []byte("doomed")) && !cut.Swap(true) {
				return
			}
			_, _ = client.Write(reply)
		}
	})
	s := mustOpen(t, "mongodb://"+proxy+"/lost?retryWrites=true&serverMonitoringMode=poll")
	outcomes, err := s.Apply(t.Context(), []store.Write{{Key: "doomed", Value: []byte("x")}})
	if err == nil || outcomes[0] != store.Unknown {
		t.Errorf("got outcome %d and error %v", outcomes[0], err)
	}
	values, err := s.Get(t.Context(), []string{"doomed"})
	must(t, err)
	if values[0] == nil {
		t.Error("the write was not made, so the test shows nothing")
	}
}

func TestReplicatedShard(t *testing.T) {
	if testing.Short() {
		t.Skip("elections take a while")
	}
	cluster := mongotest.Cluster(t, localcluster.Options{Shards: 1, Members: 3, ElectionTimeout: 2 * time.Second})
	t.Run("ReplacedPrimary", func(t *testing.T) { testReplacedPrimary(t, cluster) })
	t.Run("KilledPrimary", func(t *testing.T) { testKilledPrimary(t, cluster) })
}

// testReplacedPrimary freezes a primary until it is replaced and its data is
// stale, and wakes it with calls waiting from a client that knows no other server.
func testReplacedPrimary(t *testing.T, cluster *localcluster.Cluster) {
	old, err := cluster.Primary(t.Context(), 0)
	must(t, err)
	routed := mustOpen(t, cluster.URI()+"paused")
	loyal := mustOpen(t, "mongodb://"+old.Address()+"/paused?directConnection=true&minPoolSize=12")
	_, err = routed.Apply(t.Context(), []store.Write{{Key: "changed", Value: []byte("old")}})
	must(t, err)

	if err := old.Pause(); errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	} else {
		must(t, err)
	}
	_, err = routed.Get(t.Context(), []string{"changed"})
	must(t, err)
	_, err = routed.Apply(t.Context(), []store.Write{
		{Key: "changed", Value: []byte("new"), Blind: true},
		{Key: "added", Value: []byte("new")},
	})
	must(t, err)

	// This is what reserving timestamps would tell it, could it reach the new primary.
	loyal.clock.advance(new(routed.clock.advance(nil)))

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	var calls errgroup.Group
	for range 4 {
		calls.Go(func() error {
			if values, err := loyal.Get(ctx, []string{"changed"}); err == nil && string(values[0]) != "new" {
				return fmt.Errorf("read the stale value %q", values[0])
			}
			return nil
		})
		calls.Go(func() error {
			if outcomes, _ := loyal.Apply(ctx, []store.Write{{Key: "added", Blind: true}}); outcomes[0] != store.Unknown {
				return fmt.Errorf("a delete on the replaced primary has outcome %d", outcomes[0])
			}
			return nil
		})
	}
	time.Sleep(300 * time.Millisecond) // lets the calls reach its sockets
	must(t, old.Resume())
	must(t, calls.Wait())
}

// testKilledPrimary has writers count up through a crash, each on its own record.
func testKilledPrimary(t *testing.T, cluster *localcluster.Cluster) {
	s := mustOpen(t, cluster.URI()+"killed")
	primary, err := cluster.Primary(t.Context(), 0)
	must(t, err)
	var writers errgroup.Group
	for writer := range 4 {
		writers.Go(func() error {
			key := fmt.Sprint("counter", writer)
			var held []byte
			var latest uint64
			for count := range 20 {
				if writer == 0 && count == 10 {
					if err := primary.Kill(); err != nil {
						return err
					}
				}
				next := []byte(strconv.Itoa(count))
				if err := advance(t.Context(), s, store.Write{Key: key, Value: next, Expect: held}); err != nil {
					return err
				}
				timestamp, err := s.Timestamps(t.Context(), 1)
				if err != nil {
					return err
				}
				if timestamp <= latest {
					return fmt.Errorf("got timestamp %d after %d", timestamp, latest)
				}
				held, latest = next, timestamp
			}
			return nil
		})
	}
	must(t, writers.Wait())
}

// advance makes a write that has no rival, and reads it back.
func advance(ctx context.Context, s *Store, w store.Write) error {
	outcomes, err := s.Apply(ctx, []store.Write{w})
	if outcomes[0] == store.Conflict {
		return fmt.Errorf("%s: a first try conflicted", w.Key)
	}
	if err != nil {
		err = retry(ctx, func(ctx context.Context) error {
			_, err := s.Apply(ctx, []store.Write{w})
			return err
		})
	}
	if err != nil {
		return err
	}
	values, err := s.Get(ctx, []string{w.Key})
	if err == nil && !bytes.Equal(values[0], w.Value) {
		err = fmt.Errorf("%s holds %q after a write of %q", w.Key, values[0], w.Value)
	}
	return err
}
