// Package server is the /v1 API: its operations, their HTTP handlers and their client.
//
// Each operation is declared once, in operations.go. That declaration is its
// route, its typed client call and its entry in the OpenAPI file. [Service.Local]
// serves the operations to commands, and [Endpoint] serves them on the network
// behind a token, with the web page and the metrics.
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
	index  *observers.Index
	config config.Config
	log    *slog.Logger
	crew   crew
	// stopping ends the requests that would otherwise never end.
	stopping context.Context
	stop     context.CancelFunc
}

// NewService serves an index. The workers of a daemon also run the recrawl schedule.
func NewService(index *observers.Index, cfg config.Config, log *slog.Logger, daemon bool) *Service {
	s := &Service{index: index, config: cfg, log: log}
	if s.crew.run = index.Run; daemon {
		s.crew.run = index.Serve
	}
	s.stopping, s.stop = context.WithCancel(context.Background())
	return s
}

// Stop ends waits and followed feeds with [CodeUnavailable]. Other requests go on.
func (s *Service) Stop() { s.stop() }

// crew runs the workers for as long as anyone wants them.
type crew struct {
	run func(context.Context) error

	mu      sync.Mutex
	users   int
	dismiss context.CancelFunc
	ended   context.Context // done once run has returned, with its error as the cause
}

// during calls work while the workers run. If they fail, it returns their error.
func (c *crew) during(ctx context.Context, work func(context.Context) error) error {
	ended := c.join()
	defer c.leave()
	return until(ctx, ended, func() error { return context.Cause(ended) }, work)
}

func (c *crew) join() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.users++; c.users == 1 {
		shift, dismiss := context.WithCancel(context.Background())
		ended, end := context.WithCancelCause(context.Background())
		c.dismiss, c.ended = dismiss, ended
		go func() { end(c.run(shift)) }()
	}
	return c.ended
}

func (c *crew) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.users--; c.users == 0 {
		c.dismiss()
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
