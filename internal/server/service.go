// Package server is the /v1 API: the operations of the core, and the HTTP handlers and client of all operations.
//
// [Service.Local] serves the operations to commands, and [Endpoint] serves them on
// the network behind a token, with the web page, the metrics and the OpenAPI file.
package server

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync"

	"example.com/percolator/config"
	"example.com/percolator/observers"
)

// Service is what the operations act on.
type Service struct {
	index   *observers.Index
	config  config.Config
	log     *slog.Logger
	routes  []route
	workers workerRefs
	// stopping ends the requests that would otherwise never end.
	stopping context.Context
	stop     context.CancelFunc
}

// NewService serves an index. The workers of a daemon also run the recrawl schedule.
func NewService(index *observers.Index, cfg config.Config, log *slog.Logger, daemon bool) *Service {
	s := &Service{index: index, config: cfg, log: log, routes: routesOf(Operations(index.Features()))}
	s.workers.run = index.Run
	if daemon {
		s.workers.run = index.Serve
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	return s
}

// Stop ends waits and followed feeds with [api.CodeUnavailable]. Other requests go on.
func (s *Service) Stop() { s.stop() }

// workerRefs runs the workers for as long as anyone wants them.
type workerRefs struct {
	run func(context.Context) error

	mu     sync.Mutex
	users  int
	cancel context.CancelFunc
	ended  context.Context // done once run has returned, with its error as the cause
}

// during calls work while the workers run. If they fail, it returns their error.
func (c *workerRefs) during(ctx context.Context, work func(context.Context) error) error {
	ended := c.acquire()
	defer c.release()
	return until(ctx, ended, func() error { return context.Cause(ended) }, work)
}

func (c *workerRefs) acquire() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users++
	if c.users == 1 {
		ctx, cancel := context.WithCancel(context.Background())
		ended, end := context.WithCancelCause(context.Background())
		c.cancel, c.ended = cancel, ended
		go func() { end(c.run(ctx)) }()
	}
	return c.ended
}

func (c *workerRefs) release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.users--
	if c.users == 0 {
		c.cancel()
		<-c.ended.Done()
	}
}

// until calls work, and cancels it when end is done. Its error is then that of why.
func until(ctx, end context.Context, why func() error, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(end, cancel)()
	err := work(ctx)
	if err != nil && end.Err() != nil {
		return why()
	}
	return err
}

// version is set by the linker in a release build.
var version string

// Version returns the version of this binary.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
