package holder

import (
	"context"
	"net"
	"sync"

	"example.com/percolator/internal/server"
)

// door is a listener that counts the connections which keep the holder from leaving.
type door struct {
	arrivals chan net.Conn
	closed   chan struct{}
	close    func()

	mu      sync.Mutex
	guests  int
	barred  bool
	emptied chan struct{} // closed when the last guest goes
}

func newDoor() *door {
	d := &door{arrivals: make(chan net.Conn), closed: make(chan struct{})}
	d.close = sync.OnceFunc(func() { close(d.closed) })
	return d
}

// guest is an admitted connection.
type guest struct {
	net.Conn
	release func()
}

func (g guest) Close() error {
	defer g.release()
	return g.Conn.Close()
}

func guestContext(ctx context.Context, conn net.Conn) context.Context {
	return server.WithRelease(ctx, conn.(guest).release)
}

// admit passes conn to the server, or closes it and reports false.
func (d *door) admit(conn net.Conn, greet bool) bool {
	if !d.enter() {
		conn.Close()
		return false
	}
	g := guest{conn, sync.OnceFunc(d.exit)}
	if greet {
		_, _ = g.Write([]byte{greeting}) // the server finds out if the client has gone
	}
	select {
	case d.arrivals <- g:
		return true
	case <-d.closed:
		g.Close()
		return false
	}
}

func (d *door) enter() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.barred {
		return false
	}
	if d.guests++; d.guests == 1 {
		d.emptied = make(chan struct{})
	}
	return true
}

func (d *door) exit() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.guests--; d.guests == 0 {
		close(d.emptied)
	}
}

// bar turns away all later connections, if no guest is in or if force is set.
// It returns nil if none is in, and otherwise a channel that closes when that is so.
func (d *door) bar(force bool) <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.barred = d.barred || force || d.guests == 0; d.guests == 0 {
		return nil
	}
	return d.emptied
}

func (d *door) Accept() (net.Conn, error) {
	select {
	case conn := <-d.arrivals:
		return conn, nil
	case <-d.closed:
		return nil, net.ErrClosed
	}
}

func (d *door) Close() error {
	d.close()
	return nil
}

func (d *door) Addr() net.Addr { return &net.UnixAddr{Net: "unix", Name: socketName} }
