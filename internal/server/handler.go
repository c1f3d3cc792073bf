package server

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

// api serves the table of operations.
type api struct {
	service *Service
	limits  limits
	slots   [lanes]chan struct{}
	routes  map[string]*countedRoute // by path
}

type countedRoute struct {
	*route
	requests, failures atomic.Uint64
}

func newAPI(s *Service, l limits) *api {
	a := &api{service: s, limits: l, routes: map[string]*countedRoute{}}
	for lane, slots := range l.slots {
		a.slots[lane] = make(chan struct{}, slots)
	}
	for _, r := range routes {
		a.routes[r.path] = &countedRoute{route: r}
	}
	return a
}

func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := a.routes[r.URL.Path]
	if route == nil {
		writeError(w, &Error{CodeNotFound, fmt.Sprintf("there is no operation %.100q", r.URL.Path), "/v1/openapi.json lists them"})
		return
	}
	if r.Method != route.method {
		w.Header().Set("Allow", route.method)
		writeError(w, &Error{CodeMethod, route.path + " does not take this method", "use " + route.method})
		return
	}
	route.requests.Add(1)
	x := &exchange{api: a, w: w, r: r}
	if err := route.serve(x); err != nil {
		route.failures.Add(1)
		e, level := describe(err), slog.LevelDebug
		if e.Code == CodeInternal && r.Context().Err() == nil {
			level = slog.LevelError
		}
		a.service.log.Log(r.Context(), level, "request failed", "operation", route.path, "code", e.Code, "error", e.Message)
		x.fail(e)
	}
}

// httpServer returns a server for handler with the API's limits.
func (a *api) httpServer(handler http.Handler) *http.Server {
	// In HTTP/2 a reader stalls by flow control, which no deadline on the connection sees.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Server{
		Handler:           handler,
		Protocols:         &protocols,
		ReadHeaderTimeout: a.limits.header,
		ReadTimeout:       a.limits.read,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    256 << 10,
		ErrorLog:          slog.NewLogLogger(a.service.log.Handler(), slog.LevelWarn),
	}
}

// Local serves the operations, with no token, on connections that only the
// owner of the data directory can make. Each gets the context that connContext
// makes for it. Closing the returned server closes them and the listener.
func (s *Service) Local(listener net.Listener, connContext func(context.Context, net.Conn) context.Context) *http.Server {
	a := newAPI(s, localLimits(s.config.SnapshotAge))
	local := a.httpServer(a)
	local.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return connContext(ctx, conn.(impatientConn).Conn)
	}
	go func() { _ = local.Serve(impatientListener{listener, a.limits.write}) }() // it ends only by being closed
	return local
}
