package holder

import (
	"context"
	"errors"
	"net"
	"os"
	"time"

	"example.com/percolator/observers/api"
)

// A holder that is stopped, as by Ctrl-Z, keeps its lock and its socket, so only its silence
// gives it away. An answer may rightly take hours, but a greeting comes at once. So
// a client opens a second connection now and then, just to be greeted.
const (
	probeInterval = time.Second
	// patience counts such intervals, and not the time: a client that was
	// stopped along with the holder must not wake up to find it all spent.
	patience = 10
)

var errStopped = api.Errorf(api.CodeTimeout, "if it was stopped with Ctrl-Z, resume it with 'fg' or 'bg', or end it",
	"the process that holds the store has not answered for %v", patience*probeInterval)

func awaitGreeting(conn net.Conn) error {
	for range patience {
		if err := conn.SetReadDeadline(time.Now().Add(probeInterval)); err != nil {
			return err
		}
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			return errors.Join(err, conn.SetReadDeadline(time.Time{}))
		}
	}
	return errStopped
}

// probedConn is a connection to the holder, whose reads fail with [errStopped] once that falls silent.
type probedConn struct {
	net.Conn
	probing context.Context
	stop    context.CancelCauseFunc
}

func probed(conn net.Conn, dir string) net.Conn {
	c := probedConn{Conn: conn}
	c.probing, c.stop = context.WithCancelCause(context.Background())
	go c.probe(dir)
	return c
}

func (c probedConn) probe(dir string) {
	for {
		select {
		case <-c.probing.Done():
			return
		case <-time.After(probeInterval):
		}
		// A holder that turns the probe away is leaving, which is a sign of life.
		switch second, err := dialSocket(c.probing, dir); {
		case err == nil:
			second.Close()
		case errors.Is(err, errStopped):
			c.stop(errStopped)
			c.Conn.Close()
		}
	}
}

func (c probedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil && errors.Is(context.Cause(c.probing), errStopped) {
		err = errStopped
	}
	return n, err
}

func (c probedConn) Close() error {
	c.stop(nil)
	return c.Conn.Close()
}
