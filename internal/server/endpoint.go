package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"example.com/percolator/config"
	"example.com/percolator/internal/server/ui"
	"example.com/percolator/observers/api"
)

// Grace is how long a server that is told to stop lets its requests finish.
const Grace = 5 * time.Second

const (
	openAPIPath   = "/v1/openapi.json"
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)

// Endpoint is the daemon's address on the network.
type Endpoint struct {
	listener net.Listener
	tls      *tls.Config
	access   *access
	limits   limits
}

// Listen takes the address in the settings. Off loopback it needs TLS, or a proxy that provides it.
func Listen(cfg config.Config, token string) (*Endpoint, error) {
	address, err := net.ResolveTCPAddr("tcp", cfg.Listen)
	if err != nil {
		return nil, &api.Error{Code: api.CodeInvalid, Message: err.Error(), Hint: "give --listen a host and a port, such as 127.0.0.1:7468"}
	}
	e := &Endpoint{limits: networkLimits}
	var leaf *x509.Certificate
	switch {
	case cfg.TLS.Cert != "":
		pair, err := tls.LoadX509KeyPair(cfg.TLS.Cert, cfg.TLS.Key)
		if err != nil {
			return nil, BadSetting("check the settings tls.cert and tls.key", "load the TLS certificate: %w", err)
		}
		e.tls, leaf = &tls.Config{Certificates: []tls.Certificate{pair}}, pair.Leaf
	case !address.IP.IsLoopback() && !cfg.BehindProxy:
		return nil, BadSetting("set tls.cert and tls.key, or behind_proxy if a proxy provides TLS",
			"%s is not a loopback address, so the token would cross the network in the clear", cfg.Listen)
	}
	e.listener, err = net.ListenTCP("tcp", address)
	if err != nil {
		return nil, &api.Error{Code: api.CodeUnavailable, Message: err.Error(), Hint: "choose another address with --listen"}
	}
	e.access = newAccess(token, strconv.Itoa(e.address().Port), append([]string{cfg.Listen}, cfg.AllowedHosts...), leaf)
	return e, nil
}

func (e *Endpoint) address() net.TCPAddr { return *e.listener.Addr().(*net.TCPAddr) }

// URL returns where the API is reached from this machine.
func (e *Endpoint) URL() string {
	address := e.address()
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if e.tls != nil {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}

// LoginLink returns the link that opens the web page. It holds the token.
func (e *Endpoint) LoginLink() string {
	return e.URL() + "/login?token=" + url.QueryEscape(e.access.token)
}

// Close gives up the address.
func (e *Endpoint) Close() error { return e.listener.Close() }

// Serve runs the service's workers and answers requests, until ctx is done or either fails.
func (e *Endpoint) Serve(ctx context.Context, s *Service) error {
	a := newRouter(s, e.limits)
	network := a.httpServer(e.handler(a))
	var listener net.Listener = impatientListener{netutil.LimitListener(e.listener, e.limits.connections), e.limits.write}
	if e.tls != nil {
		listener = tls.NewListener(listener, e.tls)
	}
	failed := make(chan error, 1)
	go func() { failed <- network.Serve(listener) }()
	err := s.workers.during(ctx, func(ctx context.Context) error {
		// Waits end before the workers do, so that none starts them again.
		defer s.Stop()
		select {
		case err := <-failed:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), Grace)
	defer cancel()
	if network.Shutdown(grace) != nil {
		network.Close()
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (e *Endpoint) handler(a *router) http.Handler {
	rest := http.NewServeMux()
	rest.Handle("/", ui.Handler())
	rest.HandleFunc("GET /login", e.access.login)
	rest.Handle("GET /metrics", e.access.protect(a.metrics()))
	description := sync.OnceValues(func() (document, error) { return describeRoutes(a.service.routes) })
	rest.HandleFunc("GET "+openAPIPath, func(w http.ResponseWriter, _ *http.Request) {
		doc, err := description()
		if err != nil {
			writeError(w, describe(err))
			return
		}
		setType(w, jsonType)
		_ = api.WriteJSON(w, doc) // the client has gone
	})
	if a.service.config.Pprof {
		for path, profile := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "symbol": pprof.Symbol, "trace": pprof.Trace} {
			rest.Handle("/debug/pprof/"+path, e.access.protect(profile))
		}
	}
	operations := e.access.protect(a)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path
		if path == "/healthz" {
			a.health(w, r)
		} else if refusal := e.access.checkHost(r); refusal != nil {
			writeError(w, refusal)
		} else if a.takesReadToken(r) && equal(r.URL.Query().Get("token"), ReadToken(e.access.token, path)) {
			a.ServeHTTP(w, r)
		} else if strings.HasPrefix(path, "/v1/") && path != openAPIPath {
			operations.ServeHTTP(w, r)
		} else {
			w.Header().Set("Content-Security-Policy", contentPolicy)
			w.Header().Set("Referrer-Policy", "same-origin")
			w.Header()["X-Content-Type-Options"] = noSniff
			rest.ServeHTTP(w, r)
		}
	})
}

// health says whether the store answers. It tells nothing else, so it needs no token.
func (a *router) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), Grace)
	defer cancel()
	if _, err := a.service.index.Progress(ctx); err != nil {
		a.service.log.Warn("health check failed", "error", err)
		writeError(w, &api.Error{Code: api.CodeUnavailable, Message: "the store does not answer", Hint: "see the daemon's log"})
		return
	}
	fmt.Fprintln(w, "ok")
}
