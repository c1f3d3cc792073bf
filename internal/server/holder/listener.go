package holder

import (
	"context"
	"net"
	"sync"

	"example.com/percolator/internal/server"
)

// drainListener is a listener that counts the connections which keep the holder from leaving.
type drainListener struct {
	arrivals chan net.Conn
	closed   chan struct{}
	close    func()

	mu       sync.Mutex
	open     int
	draining bool
	emptied  chan struct{} // closed when the last connection goes
}

func newDrainListener() *drainListener {
	l := &drainListener{arrivals: make(chan net.Conn), closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() { close(l.closed) })
	return l
}

// trackedConn is an admitted connection.
type trackedConn struct {
	net.Conn
	release func()
}

func (c trackedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}

func connContext(ctx context.Context, conn net.Conn) context.Context {
	return server.WithRelease(ctx, conn.(trackedConn).release)
}

// admit passes conn to the server, or closes it and reports false.
func (l *drainListener) admit(conn net.Conn, greet bool) bool {
	if !l.enter() {
		conn.Close()
		return false
	}
	c := trackedConn{conn, sync.OnceFunc(l.exit)}
	if greet {
		_, _ = c.Write([]byte{greeting}) // the server finds out if the client has gone
	}
	select {
	case l.arrivals <- c:
		return true
	case <-l.closed:
		c.Close()
		return false
	}
}

func (l *drainListener) enter() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.draining {
		return false
	}
	l.open++
	if l.open == 1 {
		l.emptied = make(chan struct{})
	}
	return true
}

func (l *drainListener) exit() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open--
	if l.open == 0 {
		close(l.emptied)
	}
}

// drain turns away all later connections, if no connection is in or if force is set.
// It returns nil if none is in, and otherwise a channel that closes when that is so.
func (l *drainListener) drain(force bool) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.draining = l.draining || force || l.open == 0
	if l.open == 0 {
		return nil
	}
	return l.emptied
}

func (l *drainListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.arrivals:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *drainListener) Close() error {
	l.close()
	return nil
}

func (l *drainListener) Addr() net.Addr { return &net.UnixAddr{Net: "unix", Name: socketName} }
