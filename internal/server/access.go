package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"encoding/hex"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"example.com/percolator/observers/api"
)

// access decides who may use the API on the network.
type access struct {
	token       string
	cookie      http.Cookie
	hosts       []string          // names, besides localhost and addresses, under which the API is reached
	certificate *x509.Certificate // whose names count too
}

func newAccess(token, port string, hosts []string, certificate *x509.Certificate) *access {
	a := &access{token: token, certificate: certificate, cookie: http.Cookie{
		// Cookies are not kept apart by port.
		Name:     "percolator-" + port,
		Value:    fmt.Sprintf("%x", sha256.Sum256([]byte("cookie "+token))),
		Path:     "/",
		HttpOnly: true,
		SameSite: http.SameSiteStrictMode,
	}}
	for _, host := range hosts {
		a.hosts = append(a.hosts, hostname(host))
	}
	return a
}

func hostname(hostPort string) string {
	if host, _, err := net.SplitHostPort(hostPort); err == nil {
		hostPort = host
	}
	return strings.ToLower(strings.Trim(hostPort, "[]."))
}

// checkHost refuses a name that someone else's DNS may have pointed here.
func (a *access) checkHost(r *http.Request) *api.Error {
	host := hostname(r.Host)
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" || slices.Contains(a.hosts, host) ||
		a.certificate != nil && a.certificate.VerifyHostname(host) == nil {
		return nil
	}
	return &api.Error{Code: api.CodeForbidden, Message: fmt.Sprintf("the API is not served under the host %.100q", host), Hint: "add it to the setting allowed_hosts"}
}

// checkOrigin refuses what another site's page asks a browser to send. Another
// port of the same host is another origin, though it gets the cookie.
func checkOrigin(r *http.Request) *api.Error {
	site, origins := r.Header["Sec-Fetch-Site"], r.Header["Origin"]
	foreign := len(site) > 0 && site[0] != "same-origin" && site[0] != "none"
	if len(origins) > 0 {
		origin, err := url.Parse(origins[0])
		foreign = foreign || err != nil || !strings.EqualFold(origin.Host, r.Host)
	}
	if foreign {
		return &api.Error{Code: api.CodeForbidden, Message: "the request comes from another origin", Hint: "use the built-in page or a program; a proxy must pass Host on unchanged"}
	}
	return nil
}

var errUnauthorized = &api.Error{Code: api.CodeUnauthorized, Message: "the token is missing or wrong", Hint: "send the file 'token' in the data directory as 'Authorization: Bearer TOKEN', or open the link that 'percolator serve' printed"}

func (a *access) checkToken(r *http.Request) *api.Error {
	if header := r.Header["Authorization"]; len(header) > 0 {
		if scheme, token, _ := strings.Cut(header[0], " "); strings.EqualFold(scheme, "Bearer") && equal(token, a.token) {
			return nil
		}
	}
	for _, cookie := range r.CookiesNamed(a.cookie.Name) {
		if equal(cookie.Value, a.cookie.Value) {
			return nil
		}
	}
	return errUnauthorized
}

// ReadToken derives from the API's token one that opens a single path. It cannot be turned back.
func ReadToken(token, path string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("read " + path))
	return hex.EncodeToString(mac.Sum(nil))
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// protect lets only the token's owner through to next.
func (a *access) protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		refusal := checkOrigin(r)
		if refusal == nil {
			refusal = a.checkToken(r)
		}
		if refusal != nil {
			writeError(w, refusal)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// login trades the token in a link for a cookie, and takes it out of the address bar.
func (a *access) login(w http.ResponseWriter, r *http.Request) {
	if !equal(r.URL.Query().Get("token"), a.token) {
		if strings.Contains(r.Header.Get("Accept"), "text/html") {
			http.Redirect(w, r, "/#/?login=refused", http.StatusSeeOther)
		} else {
			writeError(w, errUnauthorized)
		}
		return
	}
	cookie := a.cookie
	cookie.Secure = r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https"
	http.SetCookie(w, &cookie)
	w.Header()["Cache-Control"] = noStore
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
