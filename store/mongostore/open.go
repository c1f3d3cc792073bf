package mongostore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/event"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"

	"example.com/percolator/store"
)

// minWireVersion is that of MongoDB 8.0, the first to give the outcome of each
// write in a batch.
const minWireVersion = 25

// Open connects to the store at a mongodb:// or mongodb+srv:// URI, creating it
// if need be. The database is the URI's path, or else "percolator". No error
// holds the URI's password.
func Open(ctx context.Context, uri string) (*Store, error) {
	address, err := parse(uri)
	if err != nil {
		return nil, fmt.Errorf("open store: bad MongoDB URI: %w", err)
	}
	database := cmp.Or(address.Database, "percolator")
	s, err := open(ctx, uri, database)
	if err != nil {
		return nil, fmt.Errorf("open store mongodb://%s/%s: %w", strings.Join(address.Hosts, ","), database, err)
	}
	return s, nil
}

// parse keeps the credentials out of its errors, where the driver would quote
// parts of them.
func parse(uri string) (*connstring.ConnString, error) {
	address, err := connstring.ParseAndValidate(uri)
	at := strings.LastIndex(uri, "@")
	if err == nil || at < 0 {
		return address, err
	}
	scheme, _, found := strings.Cut(uri[:at], "://")
	if !found {
		return nil, errors.New("it must begin with mongodb:// or mongodb+srv://")
	}
	if _, err := connstring.ParseAndValidate(scheme + "://user:password" + uri[at:]); err != nil {
		return nil, err
	}
	return nil, errors.New("percent-encode any of : / ? # [ ] @ % in the user name and password")
}

func open(ctx context.Context, uri, database string) (s *Store, err error) {
	s = new(Store)
	s.client, err = mongo.Connect(options.Client().SetAppName("percolator").ApplyURI(uri).
		SetReadPreference(readpref.Primary()).
		SetReadConcern(readconcern.Local()). // for all but reads of records, which name their own
		SetWriteConcern(&writeconcern.WriteConcern{W: writeconcern.WCMajority, Journal: new(true)}).
		// A write that is sent once cannot conflict with its own first try.
		SetRetryWrites(false).
		SetMonitor(&event.CommandMonitor{Started: func(context.Context, *event.CommandStartedEvent) { s.roundTrips.Add(1) }}))
	if err != nil {
		return nil, err
	}
	db := s.client.Database(database)
	s.records = db.Collection("records")
	s.oracle = db.Collection("oracle")

	sharded, err := s.greet(ctx)
	if err == nil && sharded {
		err = retry(ctx, s.createSharded)
	}
	if err == nil {
		err = store.CheckFormat(ctx, s)
	}
	if hasCode(err, codeUnauthorized) {
		err = fmt.Errorf("the server refused access; give a login that has the rights: %w", err)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// greet checks that the server can hold a store.
func (s *Store) greet(ctx context.Context) (sharded bool, err error) {
	var hello struct {
		MaxWireVersion int    `bson:"maxWireVersion"`
		SetName        string `bson:"setName"`
		Msg            string `bson:"msg"`
	}
	brief, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	// Any member will do, so that an election does not look like an outage.
	anyMember := options.RunCmd().SetReadPreference(readpref.PrimaryPreferred())
	err = s.client.Database("admin").RunCommand(brief, bson.M{"hello": 1}, anyMember).Decode(&hello)
	sharded = hello.Msg == "isdbgrid"
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case hasCode(err, codeAuthenticationFailed):
		return false, errors.New("the server refused the login; check the user name, password and authSource")
	case mongo.IsTimeout(err) || mongo.IsNetworkError(err):
		return false, fmt.Errorf("the server cannot be reached: %w", err)
	// The driver itself refuses the oldest servers, with an error of no type.
	case err == nil && hello.MaxWireVersion < minWireVersion, err != nil && strings.Contains(err.Error(), "reports wire version"):
		return false, errors.New("the server is too old: MongoDB 8.0 or later is needed")
	case err != nil:
		return false, err
	case !sharded && hello.SetName == "":
		return false, errors.New("the server is not in a replica set: start it with --replSet and initiate the set")
	}
	return sharded, nil
}

// createSharded leaves a collection that exists alone, so that only the first
// opener needs the right to shard.
func (s *Store) createSharded(ctx context.Context) error {
	db := s.records.Database()
	names, err := db.ListCollectionNames(ctx, bson.M{"name": s.records.Name()})
	if err != nil || len(names) > 0 {
		return err
	}
	return s.client.Database("admin").RunCommand(ctx, bson.D{
		{Key: "shardCollection", Value: db.Name() + "." + s.records.Name()},
		{Key: "key", Value: bson.M{"_id": "hashed"}},
	}).Err()
}
