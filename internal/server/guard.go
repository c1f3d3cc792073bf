package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// guard decides who may use the API on the network.
type guard struct {
	token       string
	cookie      http.Cookie
	hosts       []string          // names, besides localhost and addresses, under which the API is reached
	certificate *x509.Certificate // whose names count too
}

func newGuard(token, port string, hosts []string, certificate *x509.Certificate) *guard {
	g := &guard{token: token, certificate: certificate, cookie: http.Cookie{
		// Cookies are not kept apart by port.
		Name:     "percolator-" + port,
		Value:    fmt.Sprintf("%x", sha256.Sum256([]byte("cookie "+token))),
		Path:     "/",
		HttpOnly: true,
		SameSite: http.SameSiteStrictMode,
	}}
	for _, host := range hosts {
		g.hosts = append(g.hosts, hostname(host))
	}
	return g
}

func hostname(hostPort string) string {
	if host, _, err := net.SplitHostPort(hostPort); err == nil {
		hostPort = host
	}
	return strings.ToLower(strings.Trim(hostPort, "[]."))
}

// checkHost refuses a name that someone else's DNS may have pointed here.
func (g *guard) checkHost(r *http.Request) *Error {
	host := hostname(r.Host)
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" || slices.Contains(g.hosts, host) ||
		g.certificate != nil && g.certificate.VerifyHostname(host) == nil {
		return nil
	}
	return &Error{CodeForbidden, fmt.Sprintf("the API is not served under the host %.100q", host), "add it to the setting allowed_hosts"}
}

// checkOrigin refuses what another site's page asks a browser to send. Another
// port of the same host is another origin, though it gets the cookie.
func checkOrigin(r *http.Request) *Error {
	site, origins := r.Header["Sec-Fetch-Site"], r.Header["Origin"]
	foreign := len(site) > 0 && site[0] != "same-origin" && site[0] != "none"
	if len(origins) > 0 {
		origin, err := url.Parse(origins[0])
		foreign = foreign || err != nil || !strings.EqualFold(origin.Host, r.Host)
	}
	if foreign {
		return &Error{CodeForbidden, "the request comes from another origin", "use the built-in page or a program; a proxy must pass Host on unchanged"}
	}
	return nil
}

var errUnauthorized = &Error{CodeUnauthorized, "the token is missing or wrong",
	"send the file 'token' in the data directory as 'Authorization: Bearer TOKEN', or open the link that 'percolator serve' printed"}

func (g *guard) checkToken(r *http.Request) *Error {
	if header := r.Header["Authorization"]; len(header) > 0 {
		if scheme, token, _ := strings.Cut(header[0], " "); strings.EqualFold(scheme, "Bearer") && equal(token, g.token) {
			return nil
		}
	}
	for _, cookie := range r.CookiesNamed(g.cookie.Name) {
		if equal(cookie.Value, g.cookie.Value) {
			return nil
		}
	}
	return errUnauthorized
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// protect lets only the token's owner through to next.
func (g *guard) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refusal := checkOrigin(r)
		if refusal == nil {
			refusal = g.checkToken(r)
		}
		if refusal != nil {
			writeError(w, refusal)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// login trades the token in a link for a cookie, and takes it out of the address bar.
func (g *guard) login(w http.ResponseWriter, r *http.Request) {
	if !equal(r.URL.Query().Get("token"), g.token) {
		writeError(w, errUnauthorized)
		return
	}
	cookie := g.cookie
	cookie.Secure = r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
	http.SetCookie(w, &cookie)
	w.Header()["Cache-Control"] = noStore
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
