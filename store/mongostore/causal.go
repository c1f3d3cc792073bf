package mongostore

import (
	"context"
	"sync"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// causalClock makes all the operations of a [Store] one causally consistent
// session. A driver's session serves one goroutine, so each operation has its
// own, which starts from the latest time that any has ended at.
type causalClock struct {
	mu     sync.Mutex
	latest bson.Timestamp
}

// advance takes in a time, unless it is nil, and returns the latest.
func (c *causalClock) advance(t *bson.Timestamp) bson.Timestamp {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t != nil && t.After(c.latest) {
		c.latest = *t
	}
	return c.latest
}

// causally runs operation after all that have ended, in the servers' order.
func (s *Store) causally(ctx context.Context, operation func(context.Context) error) error {
	session, err := s.client.StartSession()
	if err != nil {
		return err
	}
	defer session.EndSession(ctx)
	if latest := s.clock.advance(nil); !latest.IsZero() {
		if err := session.AdvanceOperationTime(&latest); err != nil {
			return err
		}
	}
	err = operation(mongo.NewSessionContext(ctx, session))
	s.clock.advance(session.OperationTime())
	return err
}

// retryCausally is [retry] for an operation on the store's data.
func (s *Store) retryCausally(ctx context.Context, operation func(context.Context) error) error {
	return retry(ctx, func(ctx context.Context) error { return s.causally(ctx, operation) })
}
