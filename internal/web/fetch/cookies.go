package fetch

import (
	"net/http"
	"net/http/cookiejar"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/net/publicsuffix"
)

// Cookies past these limits are dropped.
const (
	maxCookieBytes = 4 << 10
	maxJarBytes    = 64 << 10
)

// jar holds the cookies of one chain of redirects. The zero jar is empty.
//
// Names and values go back as they came, as from a browser. net/http would refuse or rewrite those
// with quotes, commas or brackets, so it is given only the attributes to parse.
type jar struct {
	cookies *cookiejar.Jar
	size    int
}

func (j *jar) empty() bool { return j.cookies == nil }

// store keeps the cookies in the Set-Cookie lines that key sent.
func (j *jar) store(key string, lines []string) {
	for _, line := range lines {
		pair, attributes, _ := strings.Cut(line, ";")
		cookie, err := http.ParseSetCookie("name=value;" + attributes)
		if err != nil || len(pair) > maxCookieBytes || j.size+len(pair) > maxJarBytes || !httpguts.ValidHeaderFieldValue(pair) {
			continue
		}
		name, value, named := strings.Cut(pair, "=")
		if !named {
			name, value = "", name
		}
		cookie.Name, cookie.Value = strings.Trim(name, " \t"), strings.Trim(value, " \t")
		if cookie.Name == "" && cookie.Value == "" {
			continue
		}
		if j.empty() {
			j.cookies, _ = cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // never fails
		}
		j.cookies.SetCookies(requestURL(key), []*http.Cookie{cookie})
		j.size += len(pair)
	}
}

// header returns the value of the Cookie header for key.
func (j *jar) header(key string) string {
	if j.empty() {
		return ""
	}
	var pairs []string
	for _, cookie := range j.cookies.Cookies(requestURL(key)) {
		pairs = append(pairs, strings.TrimPrefix(cookie.Name+"="+cookie.Value, "="))
	}
	return strings.Join(pairs, "; ")
}
