package cli

import (
	"context"
	"net"
	"net/url"

	"example.com/percolator/internal/server"
	"example.com/percolator/internal/server/holder"
	"example.com/percolator/observers/api"
)

// Format implements [api.Terminal].
func (a *app) Format() api.Format { return a.format }

// Exec implements [api.Terminal].
func (a *app) Exec(ctx context.Context, args ...string) error {
	inner := *a
	root := inner.root()
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

// Link implements [api.Terminal].
func (a *app) Link(path string) (string, error) {
	token, err := holder.Token(a.config)
	if err != nil {
		return "", err
	}
	link := url.URL{Scheme: "http", Host: a.config.Listen, Path: path, RawQuery: "token=" + server.ReadToken(token, path)}
	if a.config.TLS.Cert != "" {
		link.Scheme = "https"
	}
	if host, port, _ := net.SplitHostPort(link.Host); host == "" || net.ParseIP(host).IsUnspecified() {
		link.Host = net.JoinHostPort("localhost", port)
	}
	return link.String(), nil
}
