package holder

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"example.com/percolator/config"
	"example.com/percolator/internal/server"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

// Serve is the daemon. It waits for the store, calls ready with the link that
// logs a browser in, and runs until ctx is done.
func Serve(ctx context.Context, cfg config.Config, log *slog.Logger, features []*page.Feature, ready func(url, loginLink string)) error {
	token, err := Token(cfg)
	if err != nil {
		return err
	}
	if !shared(cfg) {
		lock, err := lockDaemon(ctx, cfg.Data)
		if err != nil {
			return err
		}
		defer lock.Close()
	}
	endpoint, err := server.Listen(cfg, token)
	if err != nil {
		return err
	}
	defer endpoint.Close()
	var h *holder
	if err := whileLocked(ctx, cfg, log, func() (err error) { h, err = hold(ctx, cfg, log, features, true); return err }); err != nil {
		return err
	}
	log.Info("serving", "url", endpoint.URL(), "data", cfg.Data, "store", cfg.RedactedStore(), "version", server.Version())
	ready(endpoint.URL(), endpoint.LoginLink())
	// Commands that come once the daemon is stopping wait for the next holder.
	defer context.AfterFunc(ctx, func() { h.listener.drain(true) })()
	err = endpoint.Serve(ctx, h.service)

	now, cancel := context.WithCancel(ctx)
	cancel()
	err = errors.Join(err, h.leave(now))
	if err == nil {
		log.Info("stopped")
	}
	return err
}

func lockDaemon(ctx context.Context, dir string) (*flock.Flock, error) {
	// A command that looks for a daemon has the lock for an instant.
	brief, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	lock := flock.New(filepath.Join(dir, daemonName))
	_, err := lock.TryLockContext(brief, time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, &api.Error{
			Code:    api.CodeUnavailable,
			Message: "another 'percolator serve' is running on " + dir,
			Hint:    "other commands reach it by themselves; for a second index, give --data another folder",
		}
	}
	return lock, err
}

// DaemonRunning reports whether a daemon has the data directory's store, or waits for it.
// It knows nothing of daemons on a shared store.
func DaemonRunning(cfg config.Config) bool {
	lock := flock.New(filepath.Join(cfg.Data, daemonName), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
