package server

import (
	"context"
	"net"
	"slices"
	"time"
)

// lane is a kind of request. Each has its own slots, so that a flood of one starves no other.
type lane int

const (
	lookup    lane = iota // reads a few cells
	query                 // has a time limit
	bulk                  // takes as long as its data does
	openEnded             // waits for the index, and is safe to cut short and ask again
	lanes
)

// limits bound what clients can take from the server.
type limits struct {
	slots       [lanes]int
	queue       time.Duration // for a free slot
	query       time.Duration // for an answer in that lane
	header      time.Duration // for a request's header
	read        time.Duration // for a request, or for more of an upload; 0 for no limit
	write       time.Duration // for the client to take more of a response
	connections int
}

var networkLimits = limits{
	slots:       [lanes]int{lookup: 256, query: 64, bulk: 16, openEnded: 256},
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
	l.slots[bulk], l.queue, l.read, l.write = 64, time.Minute, 0, snapshotAge
	return l
}

// inLane calls work once the lane has room.
func (x *exchange) inLane(l lane, work func(context.Context) error) error {
	ctx := x.r.Context()
	if err := x.enter(ctx, l); err != nil {
		return err
	}
	defer func() { <-x.slots[l] }()
	switch l {
	case query:
		ctx, cancel := context.WithTimeout(ctx, x.limits.query)
		defer cancel()
		return work(ctx)
	case openEnded:
		if release, ok := ctx.Value(releaseKey{}).(func()); ok {
			release()
		}
		return until(ctx, x.service.stopping, func() error { return errStopping }, work)
	}
	return work(ctx)
}

func (a *api) enter(ctx context.Context, l lane) error {
	select {
	case a.slots[l] <- struct{}{}:
		return nil
	default:
	}
	if l == openEnded {
		return errBusy // no slot is likely to come free soon
	}
	select {
	case a.slots[l] <- struct{}{}:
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
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
