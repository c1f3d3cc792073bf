package holder

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"example.com/percolator/config"
	"example.com/percolator/observers/page"
	"example.com/percolator/store/pebblestore"
)

// pollInterval is the longest pause between two looks at a lock.
const pollInterval = 50 * time.Millisecond

// Session is a command's way to the index. It opens nothing until it is dialled.
type Session struct {
	config   config.Config
	log      *slog.Logger
	features []*page.Feature

	mu     sync.Mutex
	own    *holder // if this process is the holder
	closed bool
	err    error // from giving the store up
}

// NewSession returns a session, which the caller must close.
func NewSession(cfg config.Config, log *slog.Logger, features []*page.Feature) *Session {
	return &Session{config: cfg, log: log, features: features}
}

// Dial connects to the holder. If there is none, this process becomes it.
func (s *Session) Dial(ctx context.Context) (conn net.Conn, err error) {
	err = whileLocked(ctx, s.config, s.log, func() (err error) {
		conn, err = s.dial(ctx)
		return err
	})
	return conn, err
}

func (s *Session) dial(ctx context.Context) (net.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, net.ErrClosed
	}
	if s.own == nil && !shared(s.config) {
		switch conn, err := dialSocket(ctx, s.config.Data); {
		case err == nil:
			return probed(conn, s.config.Data), nil
		case errors.Is(err, errStopped):
			return nil, errStopped
		case DaemonRunning(s.config):
			return nil, pebblestore.ErrLocked
		}
	}
	if s.own == nil {
		h, err := hold(ctx, s.config, s.log, s.features, false)
		if err != nil {
			return nil, err
		}
		s.own = h
		if !shared(s.config) {
			go s.yieldToDaemon()
		}
	}
	if conn := s.own.pipe(); conn != nil {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// yieldToDaemon gives the store up, between requests, to a daemon that waits for it.
func (s *Session) yieldToDaemon() {
	for done := false; !done; {
		time.Sleep(pollInterval)
		s.mu.Lock()
		if s.own != nil && DaemonRunning(s.config) && s.own.listener.drain(false) == nil {
			s.own, s.err = nil, errors.Join(s.err, s.own.close())
		}
		done = s.own == nil
		s.mu.Unlock()
	}
}

// Close gives up the store, if this process holds it, once the requests of
// other processes have ended or ctx is done.
func (s *Session) Close(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.own != nil {
		s.own, s.err = nil, errors.Join(s.err, s.own.leave(ctx))
	}
	return s.err
}

// whileLocked repeats try while another process has the store, and says so if that lasts.
func whileLocked(ctx context.Context, cfg config.Config, log *slog.Logger, try func() error) error {
	if shared(cfg) {
		return try()
	}
	notice := time.AfterFunc(3*time.Second, func() { log.Warn("waiting for the store, which another process may hold", "data", cfg.Data) })
	defer notice.Stop()
	for pause := time.Millisecond; ; pause = min(2*pause, pollInterval) {
		if err := try(); !errors.Is(err, pebblestore.ErrLocked) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}
