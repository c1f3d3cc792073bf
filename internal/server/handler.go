package server

import (
	"context"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"example.com/percolator/observers/api"
)

// router serves the operations.
type router struct {
	service *Service
	limits  limits
	slots   [classes]chan struct{}
	paths   map[string]*resource
}

// resource is the routes that have one path.
type resource struct {
	routes             map[string]*route // by method
	requests, failures atomic.Uint64
}

func newRouter(s *Service, l limits) *router {
	a := &router{service: s, limits: l, paths: map[string]*resource{}}
	for class, slots := range l.slots {
		a.slots[class] = make(chan struct{}, slots)
	}
	for _, r := range s.routes {
		if a.paths[r.Path()] == nil {
			a.paths[r.Path()] = &resource{routes: map[string]*route{}}
		}
		methods := a.paths[r.Path()].routes
		if methods[r.Method()] != nil {
			panic("two operations declare the route " + r.Route)
		}
		methods[r.Method()] = &r
	}
	return a
}

// takesReadToken reports whether a request is for a route that its own token opens.
func (a *router) takesReadToken(r *http.Request) bool {
	target := a.paths[r.URL.Path]
	return target != nil && r.Method == http.MethodGet && target.routes[r.Method] != nil && target.routes[r.Method].ReadToken
}

func (a *router) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target := a.paths[r.URL.Path]
	if target == nil {
		writeError(w, api.Errorf(api.CodeNotFound, "/v1/openapi.json lists them", "there is no operation %.100q", r.URL.Path))
		return
	}
	route := target.routes[r.Method]
	if route == nil {
		allowed := strings.Join(slices.Sorted(maps.Keys(target.routes)), ", ")
		w.Header().Set("Allow", allowed)
		writeError(w, api.Errorf(api.CodeMethod, "use "+allowed, "%s does not take this method", r.URL.Path))
		return
	}
	target.requests.Add(1)
	c := &call{router: a, w: w, r: r}
	if err := route.serve(c); err != nil {
		target.failures.Add(1)
		e, level := describe(err), slog.LevelDebug
		if e.Code == api.CodeInternal && r.Context().Err() == nil {
			level = slog.LevelError
		}
		a.service.log.Log(r.Context(), level, "request failed", "operation", r.URL.Path, "code", e.Code, "error", e.Message)
		c.fail(e)
	}
}

// httpServer returns a server for handler with the API's limits.
func (a *router) httpServer(handler http.Handler) *http.Server {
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
	a := newRouter(s, localLimits(s.config.SnapshotAge))
	local := a.httpServer(a)
	local.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return connContext(ctx, conn.(impatientConn).Conn)
	}
	go func() { _ = local.Serve(impatientListener{listener, a.limits.write}) }() // it ends only by being closed
	return local
}
