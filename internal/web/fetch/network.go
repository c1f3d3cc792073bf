package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"example.com/percolator/internal/web/urlkey"
)

// route chooses a pool of connections. One dialled for a host that the user named never carries a
// request that the address guard would have refused.
type route struct{ guarded, lenient bool }

// network sends requests.
type network struct {
	transports map[route]*http.Transport
	verifier   *verifier
	proxyFor   func(*url.URL) (*url.URL, error)
	lookup     func(ctx context.Context, network, host string) ([]netip.Addr, error)
}

func newNetwork(o Options) (*network, error) {
	roots, err := trustedRoots(o.CAFile)
	if err != nil {
		return nil, err
	}
	n := &network{
		transports: map[route]*http.Transport{},
		verifier:   newVerifier(roots),
		proxyFor:   httpproxy.FromEnvironment().ProxyFunc(),
		lookup:     net.DefaultResolver.LookupNetIP,
	}
	for _, r := range []route{{}, {guarded: true}, {lenient: true}, {guarded: true, lenient: true}} {
		n.transports[r] = n.newTransport(o, r)
	}
	return n, nil
}

func (n *network) newTransport(o Options, r route) *http.Transport {
	dialer := &net.Dialer{Timeout: o.ConnectTimeout}
	t := &http.Transport{
		DialContext:         dialer.DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: n.verifier.roots, Renegotiation: tls.RenegotiateFreelyAsClient},
		TLSHandshakeTimeout: o.ConnectTimeout,
		ForceAttemptHTTP2:   !r.lenient,
		// A stream fills its receive buffer while its body waits for memory.
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second, MaxReceiveBufferPerStream: 512 << 10},
		DisableCompression:     true,
		MaxIdleConns:           o.MaxConnections,
		MaxIdleConnsPerHost:    o.MaxConnections,
		IdleConnTimeout:        30 * time.Second,
		MaxResponseHeaderBytes: maxHeaderBytes,
		ReadBufferSize:         16 << 10,
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, resp *http.Response) error {
			if resp.StatusCode != http.StatusOK {
				return tunnelRefused(resp.StatusCode)
			}
			return nil
		},
	}
	if r.guarded {
		dialer.Control = checkDial
	} else {
		t.Proxy = func(req *http.Request) (*url.URL, error) { return n.proxyFor(req.URL) }
	}
	if r.lenient {
		makeLenient(t, n.verifier)
	}
	return t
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
	for _, t := range n.transports {
		t.CloseIdleConnections()
	}
}

func (n *network) roundTrip(req *http.Request, r route) (*http.Response, error) {
	proxy, err := n.proxyFor(req.URL)
	if err != nil {
		return nil, err
	}
	if proxy != nil && r.guarded { // the proxy does the dialling, so the name is checked beforehand
		if err := n.checkName(req.Context(), req.URL.Hostname()); err != nil {
			return nil, err
		}
		r.guarded = false
	}
	if u := req.URL; proxy != nil && u.Scheme == "http" && u.Opaque != "" && !strings.HasPrefix(u.Opaque, "//") {
		u.Opaque = "//" + u.Host + u.Opaque // a proxy needs the whole URL
	}
	return n.transports[r].RoundTrip(req)
}

// requestURL returns the URL that makes net/http send a key's path and query as they are.
func requestURL(key string) *url.URL {
	u := new(url.URL)
	u.Scheme, u.Host, _ = strings.Cut(urlkey.Origin(key), "://")
	u.RawPath, u.RawQuery, u.ForceQuery = strings.Cut(urlkey.RequestTarget(key), "?")
	u.Path = urlkey.PercentDecode(u.RawPath)
	if u.EscapedPath() != u.RawPath {
		u.Opaque = u.RawPath
		if strings.HasPrefix(u.Opaque, "//") { // which would be read as a host
			u.Opaque = "//" + u.Host + u.Opaque
		}
	}
	return u
}
