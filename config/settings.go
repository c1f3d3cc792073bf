package config

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/percolator/internal/bytesize"
	"example.com/percolator/internal/web/fetch"
)

// setting ties a key to a field.
type setting struct {
	key    string
	set    func(text string) error
	show   func() string
	path   *string // the field, if it names a file
	secret bool
}

func field[T any](key string, value *T, parse func(string) (T, error), format func(T) string) setting {
	return setting{
		key:  key,
		show: func() string { return format(*value) },
		set: func(text string) (err error) {
			*value, err = parse(strings.TrimSpace(text))
			return err
		},
	}
}

// settings lists every key but hosts, bound to c.
func (c *Config) settings() []setting {
	return []setting{
		path("data", &c.Data),
		field("store", &c.Store, parseText, redactURI),
		choice("commit", &c.Commit, OneStep, TwoPhase),
		count("workers", &c.Workers, 0),
		size("cache", &c.Cache),
		duration("lease", &c.Lease),
		duration("snapshot_age", &c.SnapshotAge),
		field("listen", &c.Listen, parseAddress, same),
		path("tls.cert", &c.TLS.Cert),
		path("tls.key", &c.TLS.Key),
		boolean("behind_proxy", &c.BehindProxy),
		list("allowed_hosts", &c.AllowedHosts),
		boolean("pprof", &c.Pprof),
		choice("log.level", &c.Log.Level, "debug", "info", "warn", "error"),
		choice("log.format", &c.Log.Format, "text", "json"),
		duration("recrawl.min", &c.Recrawl.Min),
		duration("recrawl.max", &c.Recrawl.Max),
		duration("broken_after", &c.BrokenAfter),
		duration("hold", &c.Hold),
		duration("feed_retention", &c.FeedRetention),
		duration("history.retention", &c.History.Retention),
		field("fetch.user_agent", &c.Fetch.UserAgent, parseText, same),
		duration("fetch.connect_timeout", &c.Fetch.ConnectTimeout),
		duration("fetch.timeout", &c.Fetch.Timeout),
		size("fetch.max_body", &c.Fetch.MaxBody),
		path("fetch.ca_file", &c.Fetch.CAFile),
		count("fetch.max_connections", &c.Fetch.MaxConnections, 1),
		count("fetch.tries", &c.Fetch.Tries, 1),
		count("fetch.connections", &c.Fetch.Connections, 0),
		rate("fetch.rate", &c.Fetch.Rate),
		path("render.browser", &c.Render.Browser),
		count("render.tabs", &c.Render.Tabs, 1),
		duration("render.timeout", &c.Render.Timeout),
	}
}

// hostSettings lists every key of an entry in hosts but headers, bound to h.
func hostSettings(h *fetch.HostOptions) []setting {
	return []setting{
		field("host", &h.Host, parseText, same),
		count("connections", &h.Connections, 0),
		rate("rate", &h.Rate),
		boolean("allow_private", &h.AllowPrivate),
		secret("username", &h.Username),
		secret("password", &h.Password),
	}
}

// Setting is a key and its value, fit to show.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

const redacted = "REDACTED"

// Settings lists the settings in force, with credentials and the values of headers hidden.
func (c Config) Settings() []Setting {
	var all []Setting
	for _, s := range c.settings() {
		all = append(all, Setting{s.key, s.show()})
	}
	for i, h := range c.Fetch.Hosts {
		prefix := hostPrefix(i)
		for _, s := range hostSettings(&h) {
			all = append(all, Setting{prefix + s.key, s.show()})
		}
		for _, name := range slices.Sorted(maps.Keys(h.Headers)) {
			all = append(all, Setting{prefix + "headers." + name, redacted})
		}
	}
	return all
}

func hostPrefix(i int) string { return fmt.Sprintf("hosts[%d].", i) }

// RedactedStore returns the store's URI without its secrets.
func (c Config) RedactedStore() string { return redactURI(c.Store) }

// These go by the text, since net/url rejects a list of hosts and an unescaped password.
var (
	uriPassword     = regexp.MustCompile(`(?s)^((?:[^:/]*://)?[^:@/]*:)(?:[^/]|/[^/]).*@|^([^:/]*://[^:@/]*:).*@`)
	uriSecretOption = regexp.MustCompile(`(?i)([?&;][^=&]*(?:password|secret|token|properties)[^=&]*=)[^&]*`)
)

func redactURI(uri string) string {
	uri = uriSecretOption.ReplaceAllString(uri, "${1}"+redacted)
	return uriPassword.ReplaceAllString(uri, "${1}${2}"+redacted+"@")
}

func path(key string, value *string) setting {
	s := field(key, value, parsePath, same)
	s.path = value
	return s
}

func secret(key string, value *string) setting {
	return setting{
		key:    key,
		secret: true,
		set:    func(text string) error { *value = text; return nil },
		show: func() string {
			if *value == "" {
				return ""
			}
			return redacted
		},
	}
}

func choice(key string, value *string, choices ...string) setting {
	return field(key, value, func(text string) (string, error) {
		if lower := strings.ToLower(text); slices.Contains(choices, lower) {
			return lower, nil
		}
		return "", fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
	}, same)
}

func count(key string, value *int, least int) setting {
	const most = 1_000_000
	return field(key, value, func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
		}
		return n, nil
	}, strconv.Itoa)
}

func list(key string, value *[]string) setting {
	return field(key, value,
		func(text string) ([]string, error) { return strings.Fields(strings.ReplaceAll(text, ",", " ")), nil },
		func(items []string) string { return strings.Join(items, ",") })
}

func boolean(key string, value *bool) setting {
	return field(key, value, parseBool, strconv.FormatBool)
}

func size(key string, value *int64) setting { return field(key, value, parseSize, bytesize.Format) }

func duration(key string, value *time.Duration) setting {
	return field(key, value, ParseDuration, formatDuration)
}

func rate(key string, value *float64) setting { return field(key, value, parseRate, formatNumber) }
