package localcluster

import (
	"context"
	"fmt"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
)

type replicaSet struct {
	name    string
	members []*Server
}

func (c *Cluster) launchSet(dir, name, role string, ports []int) (replicaSet, error) {
	set := replicaSet{name: name}
	for _, port := range ports {
		member, err := c.launch(dir, "mongod", port, role, "--replSet", name, "--dbpath", ".",
			"--wiredTigerCacheSizeGB", "0.25", "--oplogSize", "256",
			// A read may wait for the next flush of the journal.
			"--journalCommitInterval", "1")
		if err != nil {
			return set, err
		}
		set.members = append(set.members, member)
	}
	return set, nil
}

func (r replicaSet) hosts() (hosts []string) {
	for _, member := range r.members {
		hosts = append(hosts, member.address)
	}
	return hosts
}

func (r replicaSet) address() string { return r.name + "/" + strings.Join(r.hosts(), ",") }

// initiate forms the set, unless an earlier run did, and waits for its primary.
func (r replicaSet) initiate(ctx context.Context, electionTimeout time.Duration) error {
	var members []bson.M
	for i, member := range r.members {
		if err := member.insist(ctx, bson.M{"ping": 1}); err != nil {
			return err
		}
		members = append(members, bson.M{"_id": i, "host": member.address})
	}
	first := r.members[0]
	err := first.insist(ctx, bson.M{"replSetInitiate": bson.M{"_id": r.name, "members": members, "settings": bson.M{
		"electionTimeoutMillis":   electionTimeout.Milliseconds(),
		"heartbeatIntervalMillis": electionTimeout.Milliseconds() / 5,
	}}})
	if err != nil {
		return err
	}
	_, err = r.awaitPrimary(ctx, func() error {
		// This only spares the wait for the election timeout, so it may fail.
		_ = first.run(ctx, bson.M{"replSetStepUp": 1}).Err()
		return first.exitError()
	})
	return err
}

// awaitPrimary calls meanwhile each time that it finds none, and fails if that does.
func (r replicaSet) awaitPrimary(ctx context.Context, meanwhile func() error) (*Server, error) {
	for {
		for _, member := range r.members {
			if member.isPrimary(ctx) {
				return member, nil
			}
		}
		if err := meanwhile(); err != nil {
			return nil, err
		}
		if err := pause(ctx); err != nil {
			return nil, fmt.Errorf("%s has no primary: %w", r.name, err)
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(100 * time.Millisecond):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
