package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
	"golang.org/x/net/http/httpproxy"

	"example.com/percolator/internal/web/urlkey"
)

var errPrivateAddress = errors.New("the host has a private, loopback or link-local address, and no seed or setting names it")

var guard = ssrf.New(ssrf.WithAnyPort())

// checkAddress is the address guard.
func checkAddress(addr netip.Addr) error {
	if ssrf.IPv6NAT64Prefix.Contains(addr) { // on an IPv6-only network every IPv4 host appears so
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	if guard.SafeAddr(addr.Unmap()) != nil {
		return errPrivateAddress
	}
	return nil
}

// isPrivateName reports whether a hostname shows by itself that the guard would refuse it.
func isPrivateName(hostname string) bool {
	if addr, ok := urlkey.HostAddress(hostname); ok {
		return checkAddress(addr) != nil
	}
	return urlkey.IsLoopback(hostname)
}

// network sends requests. It has two pools of connections, so that one dialled for a host that the
// user named never carries a request that the guard would have refused.
type network struct {
	open, guarded *http.Transport
	proxyFor      func(*url.URL) (*url.URL, error)
	lookup        func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

func newNetwork(o Options) (*network, error) {
	roots, err := trustedRoots(o.CAFile)
	if err != nil {
		return nil, err
	}
	transport := func(control func(string, string, syscall.RawConn) error) *http.Transport {
		return &http.Transport{
			DialContext:            (&net.Dialer{Timeout: o.ConnectTimeout, Control: control}).DialContext,
			TLSClientConfig:        &tls.Config{RootCAs: roots},
			TLSHandshakeTimeout:    o.ConnectTimeout,
			ForceAttemptHTTP2:      true,
			HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
			DisableCompression:     true,
			MaxIdleConns:           o.MaxConnections,
			MaxIdleConnsPerHost:    o.MaxConnections,
			IdleConnTimeout:        30 * time.Second,
			MaxResponseHeaderBytes: 256 << 10,
		}
	}
	n := &network{
		open: transport(nil),
		guarded: transport(func(_, address string, _ syscall.RawConn) error {
			dialled, err := netip.ParseAddrPort(address)
			if err != nil {
				return err
			}
			return checkAddress(dialled.Addr())
		}),
		proxyFor: httpproxy.FromEnvironment().ProxyFunc(),
		lookup:   net.DefaultResolver.LookupNetIP,
	}
	n.open.Proxy = func(r *http.Request) (*url.URL, error) { return n.proxyFor(r.URL) }
	return n, nil
}

// trustedRoots returns nil, which means the system's, if there is no file.
func trustedRoots(file string) (*x509.CertPool, error) {
	if file == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("reading the CA file: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("the CA file %s holds no PEM certificate", file)
	}
	return roots, nil
}

func (n *network) close() {
	n.open.CloseIdleConnections()
	n.guarded.CloseIdleConnections()
}

func (n *network) roundTrip(req *http.Request, guarded bool) (*http.Response, error) {
	proxy, err := n.proxyFor(req.URL)
	switch {
	case err != nil:
		return nil, err
	case proxy == nil && guarded:
		return n.guarded.RoundTrip(req)
	case guarded: // the proxy does the dialling, so the name is checked beforehand
		if err := n.checkName(req.Context(), req.URL.Hostname()); err != nil {
			return nil, err
		}
	}
	if u := req.URL; proxy != nil && u.Scheme == "http" && u.Opaque != "" && !strings.HasPrefix(u.Opaque, "//") {
		u.Opaque = "//" + u.Host + u.Opaque // a proxy needs the whole URL
	}
	return n.open.RoundTrip(req)
}

func (n *network) checkName(ctx context.Context, hostname string) error {
	addrs, err := n.lookup(ctx, "ip", hostname)
	for _, addr := range addrs {
		if err := checkAddress(addr); err != nil {
			return err
		}
	}
	return err
}

// requestURL returns the URL that makes net/http send a key's path and query as they are.
func requestURL(key string) *url.URL {
	u := new(url.URL)
	u.Scheme, u.Host, _ = strings.Cut(urlkey.Origin(key), "://")
	u.RawPath, u.RawQuery, u.ForceQuery = strings.Cut(urlkey.RequestTarget(key), "?")
	u.Path = urlkey.PercentDecode(u.RawPath)
	if u.EscapedPath() != u.RawPath {
		if u.Opaque = u.RawPath; strings.HasPrefix(u.Opaque, "//") { // which would be read as a host
			u.Opaque = "//" + u.Host + u.Opaque
		}
	}
	return u
}
