package server

import (
	"context"
	"net"
	"slices"
	"time"

	"example.com/percolator/observers/api"
)

const classes = api.OpenEnded + 1

// limits bound what clients can take from the server.
type limits struct {
	slots       [classes]int
	queue       time.Duration // for a free slot
	query       time.Duration // for an answer in that class
	header      time.Duration // for a request's header
	read        time.Duration // for a request, or for more of an upload; 0 for no limit
	write       time.Duration // for the client to take more of a response
	connections int
}

var networkLimits = limits{
	slots:       [classes]int{api.Lookup: 256, api.Query: 64, api.Bulk: 16, api.OpenEnded: 256},
	queue:       5 * time.Second,
	query:       time.Minute,
	header:      10 * time.Second,
	read:        30 * time.Second,
	write:       30 * time.Second,
	connections: 2048,
}

// localLimits are patient, since a command may be in a pipe with a slow program at either end.
func localLimits(snapshotAge time.Duration) limits {
	l := networkLimits
	l.slots[api.Bulk], l.queue, l.read, l.write = 64, time.Minute, 0, snapshotAge
	return l
}

// withSlot calls work once its class has room.
func (c *call) withSlot(class api.Class, work func(context.Context) error) error {
	ctx := c.r.Context()
	if err := c.enter(ctx, class); err != nil {
		return err
	}
	defer func() { <-c.slots[class] }()
	switch class {
	case api.Query:
		ctx, cancel := context.WithTimeout(ctx, c.limits.query)
		defer cancel()
		return work(ctx)
	case api.OpenEnded:
		if release, ok := ctx.Value(releaseKey{}).(func()); ok {
			release()
		}
		return until(ctx, c.service.stopping, func() error { return errStopping }, work)
	}
	return work(ctx)
}

func (a *router) enter(ctx context.Context, class api.Class) error {
	select {
	case a.slots[class] <- struct{}{}:
		return nil
	default:
	}
	if class == api.OpenEnded {
		return errBusy // no slot is likely to come free soon
	}
	select {
	case a.slots[class] <- struct{}{}:
		return nil
	case <-time.After(a.limits.queue):
		return errBusy
	case <-ctx.Done():
		return ctx.Err()
	}
}

type releaseKey struct{}

// WithRelease returns a context for a connection. If its request turns out to be
// a wait or a followed feed, which a client can resume elsewhere, release is called.
func WithRelease(ctx context.Context, release func()) context.Context {
	return context.WithValue(ctx, releaseKey{}, release)
}

// impatientListener drops clients that stop reading.
type impatientListener struct {
	net.Listener
	patience time.Duration
}

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return impatientConn{conn, l.patience}, nil
}

type impatientConn struct {
	net.Conn
	patience time.Duration
}

// Write gives each piece its own deadline, so that a slow reader is not taken for a stalled one.
func (c impatientConn) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, streamBuffer) {
		if err := c.SetWriteDeadline(time.Now().Add(c.patience)); err != nil {
			return written, err
		}
		n, err := c.Conn.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
