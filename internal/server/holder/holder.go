// Package holder lets any number of commands share a store that only one process can open.
//
// Whichever process gets the store's lock is the holder, and serves the others on
// a socket in the data directory. Each request finds the holder anew, or becomes
// it. A holder leaves only between requests, and admits new ones until then:
// turning them away sooner would deadlock a pipe of two commands. Waits and
// followed feeds do not keep it, since their clients resume with the next holder.
//
// A daemon takes a second lock before the store's. That refuses another daemon,
// and tells commands to give the store up and to leave it alone.
//
// On a shared store every process is a holder, and there is no socket.
package holder

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"example.com/percolator/config"
	"example.com/percolator/internal/server"
	"example.com/percolator/observers"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/store"
)

// holder is an open index and the server for its local clients.
type holder struct {
	dir      string
	store    store.Store
	index    *observers.Index
	service  *server.Service
	listener *drainListener
	local    *http.Server
	socket   net.Listener // nil on a shared store
}

func hold(ctx context.Context, cfg config.Config, log *slog.Logger, features []*page.Feature, daemon bool) (*holder, error) {
	if err := checkCAFile(cfg.Fetch.CAFile); err != nil {
		return nil, err
	}
	st, err := openStore(ctx, cfg)
	if err != nil {
		return nil, err
	}
	index, err := observers.Open(ctx, st, observers.Options{
		Engine:      percolator.Options{TwoPhase: cfg.Commit == config.TwoPhase, Workers: cfg.Workers, Lease: cfg.Lease, SnapshotAge: cfg.SnapshotAge, Log: log},
		Fetch:       cfg.Web(),
		Render:      observers.RenderOptions{Path: cfg.Render.Browser, Tabs: cfg.Render.Tabs, Timeout: cfg.Render.Timeout},
		RecrawlMin:  cfg.Recrawl.Min,
		RecrawlMax:  cfg.Recrawl.Max,
		BrokenAfter: cfg.BrokenAfter,
		Hold:        cfg.Hold,
		Settings:    page.Settings{FeedRetention: cfg.FeedRetention, HistoryRetention: cfg.History.Retention, CacheDir: filepath.Join(cfg.Data, cacheName)},
	}, features...)
	if err != nil {
		return nil, errors.Join(err, st.Close())
	}
	h := &holder{dir: cfg.Data, store: st, index: index, service: server.NewService(index, cfg, log, daemon), listener: newDrainListener()}
	h.local = h.service.Local(h.listener, connContext)
	if !shared(cfg) {
		socket, err := listenSocket(cfg.Data)
		if err != nil {
			return nil, errors.Join(unusable("listen in the data directory: %v", err), h.close())
		}
		h.socket = socket
		go h.accept()
	}
	return h, nil
}

func (h *holder) accept() {
	for {
		switch conn, err := h.socket.Accept(); {
		case err == nil:
			h.listener.admit(conn, true)
		case errors.Is(err, net.ErrClosed):
			return
		default: // out of file descriptors, most likely
			time.Sleep(pollInterval)
		}
	}
}

// pipe connects this process to its own server. It returns nil once the holder is leaving.
func (h *holder) pipe() net.Conn {
	near, far := net.Pipe()
	if !h.listener.admit(far, false) {
		return nil
	}
	return near
}

// leave closes the store once no request is in flight. When ctx is done it
// admits no more, and gives those that are left a moment to end.
func (h *holder) leave(ctx context.Context) error {
	for ctx.Err() == nil {
		emptied := h.listener.drain(false)
		if emptied == nil {
			break
		}
		select {
		case <-emptied:
		case <-ctx.Done():
		}
	}
	if emptied := h.listener.drain(true); emptied != nil {
		select {
		case <-emptied:
		case <-time.After(server.Grace):
		}
	}
	return h.close()
}

func (h *holder) close() (err error) {
	// The socket goes before the store's lock does, or it could be the next holder's.
	if h.socket != nil {
		err = errors.Join(h.socket.Close(), removeSocket(h.dir))
	}
	h.service.Stop()
	return errors.Join(err, h.local.Close(), h.index.Close(), h.store.Close())
}

// Restore fills an empty store from a backup.
func Restore(ctx context.Context, cfg config.Config, backup io.Reader) error {
	st, err := openStore(ctx, cfg)
	if err != nil {
		return err
	}
	return errors.Join(percolator.Restore(ctx, st, backup), st.Close())
}
