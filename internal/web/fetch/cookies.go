package fetch

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync"

	"github.com/maypok86/otter/v2"
	"golang.org/x/net/publicsuffix"

	"example.com/percolator/internal/web/internal/cache"
	"example.com/percolator/internal/web/urlkey"
)

// Limits on cookies. A domain that passes its limit starts afresh.
const (
	maxCookieBytes       = 4 << 10
	maxDomainCookieBytes = 64 << 10
	maxAllCookieBytes    = 16 << 20
)

// cookies keeps a jar for each registrable domain, since one standard jar would grow without bound.
type cookies struct {
	mu   sync.Mutex // for storing
	jars *otter.Cache[string, *jar]
}

type jar struct {
	*cookiejar.Jar
	sizes map[cookieID]int
	size  int
}

type cookieID struct{ scope, name string }

func newCookies() *cookies {
	return &cookies{jars: cache.New(maxAllCookieBytes, func(_ string, j *jar) int { return j.size })}
}

// addTo adds the cookies for key to its request.
func (c *cookies) addTo(req *http.Request, key string) {
	if j, ok := c.jars.GetIfPresent(urlkey.Domain(key)); ok {
		for _, cookie := range j.Cookies(req.URL) {
			req.AddCookie(cookie)
		}
	}
}

// store keeps the cookies that key's response set, and reports whether any was not held before.
func (c *cookies) store(key string, u *url.URL, set []*http.Cookie) (added bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	domain := urlkey.Domain(key)
	j, _ := c.jars.GetIfPresent(domain)
	for _, cookie := range set {
		if len(cookie.Raw) > maxCookieBytes {
			continue
		}
		if j == nil || j.size > maxDomainCookieBytes {
			j = &jar{sizes: map[cookieID]int{}}
			j.Jar, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // never fails
		}
		id := cookieID{urlkey.Hostname(key) + cookie.Domain + cookie.Path, cookie.Name}
		if !strings.HasPrefix(cookie.Path, "/") {
			id.scope += urlkey.Dir(key)
		}
		size := len(cookie.Raw) + len(id.scope) + 300
		added = added || j.sizes[id] == 0
		j.size += size - j.sizes[id]
		j.sizes[id] = size
		j.SetCookies(u, []*http.Cookie{cookie})
		c.jars.Set(domain, j)
	}
	return added
}
