package fetch

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"example.com/percolator/internal/web/urlkey"
)

// Options configure a Client. A zero field takes its value from DefaultOptions.
type Options struct {
	UserAgent      string        // its first word is the name looked for in robots.txt
	ConnectTimeout time.Duration // for connecting, and again for the TLS handshake
	Timeout        time.Duration // for a whole response, however it drips
	MaxBody        int64         // in bytes, before and after decoding
	CAFile         string        // PEM certificates to trust besides the system's
	MaxConnections int           // requests in flight, over all hosts
	Tries          int           // quick tries at a passing failure
	Politeness                   // for every host, loopback too
	Hosts          []HostOptions
}

// Politeness limits the load on one host. A zero field means the default, which depends on the host.
type Politeness struct {
	Connections int     // 4, or 8 for loopback
	Rate        float64 // requests a second: 5, or no limit for loopback
}

// HostOptions apply to one host.
type HostOptions struct {
	// Host is a hostname, or an origin such as http://wiki.test:8080. Headers and credentials go only to
	// the origin that urlkey.Parse makes of it. For a bare hostname the rest holds on every scheme and port.
	Host string
	Politeness
	Headers            map[string]string
	Username, Password string // for basic authentication
	AllowPrivate       bool   // the host may have a private address though no seed names it
}

// DefaultOptions returns the defaults.
func DefaultOptions() Options {
	return Options{
		UserAgent:      "Percolator/1.0 (incremental web indexer)",
		ConnectTimeout: 10 * time.Second,
		Timeout:        30 * time.Second,
		MaxBody:        32 << 20,
		MaxConnections: 256,
		Tries:          3,
	}
}

var (
	remotePoliteness   = Politeness{Connections: 4, Rate: 5}
	loopbackPoliteness = Politeness{Connections: 8}
)

func (o Options) withDefaults() Options {
	d := DefaultOptions()
	o.UserAgent = cmp.Or(o.UserAgent, d.UserAgent)
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, d.ConnectTimeout)
	o.Timeout = cmp.Or(o.Timeout, d.Timeout)
	o.MaxBody = cmp.Or(o.MaxBody, d.MaxBody)
	o.MaxConnections = cmp.Or(o.MaxConnections, d.MaxConnections)
	o.Tries = cmp.Or(o.Tries, d.Tries)
	return o
}

func (p Politeness) or(fallback Politeness) Politeness {
	return Politeness{cmp.Or(p.Connections, fallback.Connections), cmp.Or(p.Rate, fallback.Rate)}
}

// Validate reports an option that cannot be sent or matched. Its errors hold no secret.
func (o Options) Validate() error {
	_, err := o.hostRules()
	return err
}

// hostRule is HostOptions made ready for use.
type hostRule struct {
	Politeness
	allowPrivate bool
	headerOrigin string      // the only origin that gets the header
	header       http.Header // credentials included
}

// hostRules returns the rules by origin, or by hostname where a bare one was given.
func (o Options) hostRules() (map[string]hostRule, error) {
	if !httpguts.ValidHeaderFieldValue(o.UserAgent) {
		return nil, errors.New("the user agent holds a control character")
	}
	rules := map[string]hostRule{}
	for _, h := range o.Hosts {
		key, err := urlkey.Parse(h.Host)
		if err != nil {
			return nil, fmt.Errorf("host: %w", err)
		}
		if urlkey.RequestTarget(key) != "/" || strings.ContainsAny(h.Host, "@*") {
			return nil, fmt.Errorf("host %s: give a hostname or an origin, with no path, wildcard or credentials", urlkey.Origin(key))
		}
		name := urlkey.Origin(key)
		if !strings.Contains(h.Host[strings.LastIndexByte(h.Host, ']')+1:], ":") && !urlkey.IsAbsolute(h.Host) {
			name = urlkey.Hostname(key)
		}
		if _, ok := rules[name]; ok {
			return nil, fmt.Errorf("host %s is listed twice", name)
		}
		header, err := h.header()
		if err != nil {
			return nil, fmt.Errorf("host %s: %w", name, err)
		}
		rules[name] = hostRule{h.Politeness, h.AllowPrivate, urlkey.Origin(key), header}
	}
	return rules, nil
}

func (h HostOptions) header() (http.Header, error) {
	header := http.Header{}
	for name, value := range h.Headers {
		if !httpguts.ValidHeaderFieldName(name) {
			return nil, errors.New("a header's name holds a space, a colon or another character that HTTP forbids")
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("header %s holds a control character", name)
		}
		header.Set(name, value)
	}
	if h.Username != "" || h.Password != "" {
		header.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(h.Username+":"+h.Password)))
	}
	return header, nil
}
