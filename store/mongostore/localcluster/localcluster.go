// Package localcluster runs a sharded MongoDB cluster on loopback, for trials and
// tests, from the mongod and mongos on PATH. The cluster asks for no login.
//
// On Linux the servers and any temporary folder go when the calling process does,
// however it ends. Elsewhere only [Cluster.Close] removes them.
package localcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"golang.org/x/sync/errgroup"
)

// startTimeout bounds the whole of [Start].
const startTimeout = 2 * time.Minute

// Options shape a cluster. The zero value is ready to use.
type Options struct {
	// Shards is the number of shards. Default 2.
	Shards int
	// Members is the number of servers in each shard, at most 7. It takes 3 to
	// outlive a primary. Default 1.
	Members int
	// Dir keeps the data and logs, and a later Start with the same options goes
	// on from them. Default: a temporary folder that Close removes.
	Dir string
	// Port is where mongos listens. Default: any free port.
	Port int
	// ElectionTimeout is how long a silent primary keeps its place. Default 10 s.
	ElectionTimeout time.Duration
}

// Cluster is a running cluster.
type Cluster struct {
	router  *Server
	shards  []replicaSet
	servers []*Server
	cleanUp func() error
}

// Installed returns an error unless mongod and mongos are on PATH.
func Installed() error {
	for _, program := range []string{"mongod", "mongos"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("MongoDB 8.0 or later is needed: %w", err)
		}
	}
	return nil
}

// Start returns once the cluster takes writes. The context bounds only that wait.
func Start(ctx context.Context, o Options) (*Cluster, error) {
	o.Shards, o.Members = cmp.Or(o.Shards, 2), cmp.Or(o.Members, 1)
	o.ElectionTimeout = cmp.Or(o.ElectionTimeout, 10*time.Second)
	if o.Shards < 1 || o.Members < 1 || o.Members > 7 {
		return nil, fmt.Errorf("a cluster needs 1 or more shards of 1 to 7 members, not %d of %d", o.Shards, o.Members)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	c := &Cluster{cleanUp: func() error { return nil }}
	if err := c.start(ctx, o); err != nil {
		return nil, errors.Join(fmt.Errorf("start a local cluster: %w", err), c.Close())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, o Options) (err error) {
	if err := Installed(); err != nil {
		return err
	}
	if o.Dir == "" {
		if o.Dir, err = os.MkdirTemp("", "localcluster-"); err != nil {
			return err
		}
		c.cleanUp = removeLater(o.Dir)
	}
	ports, err := layOut(o)
	if err != nil {
		return err
	}
	config, err := c.launchSet(o.Dir, "config", "--configsvr", []int{ports.Config})
	if err != nil {
		return err
	}
	for i, members := range ports.Shards {
		shard, err := c.launchSet(o.Dir, "shard"+strconv.Itoa(i), "--shardsvr", members)
		if err != nil {
			return err
		}
		c.shards = append(c.shards, shard)
	}

	sets, setsCtx := errgroup.WithContext(ctx)
	for _, set := range append([]replicaSet{config}, c.shards...) {
		sets.Go(func() error { return set.initiate(setsCtx, o.ElectionTimeout) })
	}
	if err := sets.Wait(); err != nil {
		return err
	}
	if c.router, err = c.launch(o.Dir, "mongos", ports.Router, "--configdb", config.address()); err != nil {
		return err
	}
	for _, shard := range c.shards {
		if err := c.router.insist(ctx, bson.M{"addShard": shard.address()}); err != nil {
			return err
		}
	}
	return nil
}

// URI is the address of mongos. A database's name may be appended.
func (c *Cluster) URI() string { return "mongodb://" + c.router.address + "/" }

// ShardURI is the address of one shard, counted from 0, as a plain replica set.
func (c *Cluster) ShardURI(shard int) string {
	set := c.shards[shard]
	return "mongodb://" + strings.Join(set.hosts(), ",") + "/?replicaSet=" + set.name
}

// Primary returns the primary of a shard, counted from 0, waiting until it has one.
func (c *Cluster) Primary(ctx context.Context, shard int) (*Server, error) {
	return c.shards[shard].awaitPrimary(ctx, func() error { return nil })
}

// Close kills the servers, whose journals make that safe, and removes the
// temporary folder if there is one.
func (c *Cluster) Close() error {
	var err error
	for _, server := range c.servers {
		err = errors.Join(err, server.close())
	}
	return errors.Join(err, c.cleanUp())
}
