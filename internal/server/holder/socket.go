package holder

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
)

// maxSocketPath is below the limit of every system; that of macOS is the lowest, at 103.
const maxSocketPath = 100

// greeting is the byte with which a holder admits a connection. A client sends
// nothing before it, so one that is turned away can safely try the next holder.
const greeting = '+'

// atSocket calls use with a path to the socket in dir that fits in a socket
// address. For a deep directory it leads through a link that lasts for the call.
func atSocket(dir string, use func(path string) error) error {
	if path := filepath.Join(dir, socketName); len(path) <= maxSocketPath {
		return use(path)
	}
	temp := os.TempDir()
	if len(temp) > maxSocketPath-len("/percolator4294967295/d/"+socketName) {
		temp = "/tmp"
	}
	private, err := os.MkdirTemp(temp, "percolator")
	if err != nil {
		return err
	}
	defer os.RemoveAll(private)
	if err := os.Symlink(dir, filepath.Join(private, "d")); err != nil {
		return err
	}
	return use(filepath.Join(private, "d", socketName))
}

// listenSocket replaces any socket that a killed holder left. The caller holds the store.
func listenSocket(dir string) (listener *net.UnixListener, err error) {
	if err := removeSocket(dir); err != nil {
		return nil, err
	}
	err = atSocket(dir, func(path string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path})
		if err == nil {
			listener.SetUnlinkOnClose(false)
		}
		return err
	})
	return listener, err
}

func removeSocket(dir string) error {
	if err := os.Remove(filepath.Join(dir, socketName)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// dialSocket returns a connection that a holder has admitted.
func dialSocket(ctx context.Context, dir string) (conn net.Conn, err error) {
	if _, err := os.Lstat(filepath.Join(dir, socketName)); err != nil {
		return nil, err
	}
	err = atSocket(dir, func(path string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", path)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := awaitGreeting(conn); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}
