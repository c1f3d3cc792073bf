package api

import (
	"io"

	"example.com/percolator/internal/web/urlkey"
)

// URL is the key of a page. Decoding makes one of a URL as people type it.
type URL string

// ParseURL turns a typed URL into a key. Without a scheme it gets https, or http for loopback.
func ParseURL(typed string) (URL, error) {
	key, err := urlkey.Parse(typed)
	return URL(key), err
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (u *URL) UnmarshalText(typed []byte) (err error) {
	*u, err = ParseURL(string(typed))
	return err
}

// None is the request of an operation that takes nothing.
type None struct{}

// PageRequest names a page.
type PageRequest struct {
	URL URL `json:"url" doc:"The page's URL."`
}

// SiteRequest selects one site, or all.
type SiteRequest struct {
	Site URL `json:"site,omitzero" arg:"URL" doc:"Only the site that has this URL."`
}

// Param is a parameter that is declared at run time, and not by a field.
type Param struct {
	Name   string // such as "noise-text"; in a query each hyphen is an underscore
	Help   string
	Arg    string // what the value is called in a usage line
	Many   bool   // it may be repeated
	Switch bool   // its value is "true" or "false"
}

// Values holds, by name, each [Param] that was given. An empty value is kept, so that
// it can clear a setting. A request has at most one such field, tagged json:"-".
type Values map[string][]string

// Upload is a body of any length. A request that has such a field, tagged
// json:"-", carries its other fields in the query.
type Upload struct {
	ContentType string
	Body        io.Reader
}
