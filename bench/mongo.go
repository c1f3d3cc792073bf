package main

import (
	"context"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"example.com/percolator/store/mongostore/localcluster"
)

const shards = 2

// mongoCrawl is a first crawl into MongoDB.
type mongoCrawl struct {
	cost
	pages     int
	documents int64 // inserted, updated or deleted, garbage collection included
}

func (c mongoCrawl) String() string {
	return fmt.Sprintf("%.0f pages/s, %v", float64(c.pages)/c.wall.Seconds(), c.cost)
}

func (c mongoCrawl) documentsEach() float64 { return float64(c.documents) / float64(c.pages) }

// mongo runs each side once. The CPU time is the command's, without the servers'.
func (b *bench) mongo() {
	const limit = 45
	b.buildReleased()
	cluster := must(localcluster.Start(context.Background(), localcluster.Options{Shards: shards}))
	defer func() { check(cluster.Close()) }()
	seed := b.serve(b.folder(postgres))
	ours, theirs := b.crawlInto(cluster, current, seed), b.crawlInto(cluster, released, seed)
	expect(ours.pages == theirs.pages, "Percolator got %d pages, and its first release %d", ours.pages, theirs.pages)
	peer := "commit " + releasedCommit
	compare("First crawl into MongoDB, "+postgres.name, ours, peer, theirs, theirs.wall.Seconds()/ours.wall.Seconds(), 3)
	row("MongoDB documents written for a page of that crawl", fmt.Sprintf("%.1f", ours.documentsEach()),
		fmt.Sprintf("%s: %.1f", peer, theirs.documentsEach()), fmt.Sprintf("%.2f×", theirs.documentsEach()/ours.documentsEach()),
		fmt.Sprintf("%d at most, %s", limit, met(ours.documentsEach() <= limit)))
}

func (b *bench) crawlInto(cluster *localcluster.Cluster, p program, seed string) (c mongoCrawl) {
	data, uri := b.empty("data"), cluster.URI()+string(p)
	execute(b.commandOf(p, data, "--store", uri, "status")) // creates and shards the collection
	before := documentsWritten(cluster)
	c.pages, c.cost = b.jobOf(p, data, "--store", uri, "ingest", seed)

	// A daemon collects the garbage that is left: the journals, whose keys begin with t.
	address := freeAddress()
	stop := start(b.commandOf(p, data, "--store", uri, "serve", "--listen", address), address)
	defer stop()
	withClient(uri, func(client *mongo.Client) {
		records, journals := client.Database(string(p)).Collection("records"), bson.M{"_id": bson.M{"$gte": "t", "$lt": "u"}}
		for began := time.Now(); must(records.CountDocuments(context.Background(), journals)) > 0; time.Sleep(200 * time.Millisecond) {
			expect(time.Since(began) < 2*time.Minute, "the garbage was not collected")
		}
	})
	c.documents = documentsWritten(cluster) - before
	return c
}

// documentsWritten adds up the shards' own counters.
func documentsWritten(cluster *localcluster.Cluster) (total int64) {
	for shard := range shards {
		withClient(cluster.ShardURI(shard), func(client *mongo.Client) {
			var status struct {
				Metrics struct {
					Document struct{ Inserted, Updated, Deleted int64 }
				}
			}
			check(client.Database("admin").RunCommand(context.Background(), bson.M{"serverStatus": 1}).Decode(&status))
			counts := status.Metrics.Document
			total += counts.Inserted + counts.Updated + counts.Deleted
		})
	}
	return total
}

func withClient(uri string, use func(*mongo.Client)) {
	client := must(mongo.Connect(options.Client().ApplyURI(uri)))
	defer func() { check(client.Disconnect(context.Background())) }()
	use(client)
}
