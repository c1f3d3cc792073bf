package server

import (
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/percolator/config"
	"example.com/percolator/observers/api"
)

func TestEveryOperationNeedsTheToken(t *testing.T) {
	d := start(t, func(c *config.Config) { c.Pprof = true }, nil)
	requests := []string{"GET /metrics", "GET /debug/pprof/heap", "GET /v1/status?token=" + testToken, "GET /login?token=wrong", "GET /login"}
	for _, r := range d.service.routes {
		requests = append(requests, r.Route)
	}
	for _, request := range requests {
		for _, authorization := range []string{"", "Bearer ", "Bearer wrong", "Basic " + testToken} {
			if got := d.do(request, "", "Authorization", authorization); got.code() != api.CodeUnauthorized {
				t.Errorf("%s with %q: %d %.100s", request, authorization, got.status, got.body)
			}
		}
	}
	for _, public := range []string{"/healthz", "/", openAPIPath} {
		d.ok("GET "+public, "", "Authorization", "")
	}
	d.ok("GET /debug/pprof/heap", "")
}

func TestLoginLinkLeavesACookie(t *testing.T) {
	d := start(t, nil, nil)
	got := d.do("GET "+strings.TrimPrefix(d.LoginLink(), d.URL()), "", "Authorization", "")
	cookie := must(http.ParseSetCookie(got.header.Get("Set-Cookie")))
	if got.header.Get("Location") != "/" || !cookie.HttpOnly || cookie.SameSite != http.SameSiteStrictMode || strings.Contains(cookie.Value, testToken) {
		t.Fatalf("%d %v", got.status, got.header)
	}
	d.ok("POST /v1/retry", "", "Authorization", "", "Cookie", cookie.Name+"="+cookie.Value, "Origin", d.URL())
	if got := d.do("GET /v1/status", "", "Authorization", "", "Cookie", cookie.Name+"=wrong"); got.code() != api.CodeUnauthorized {
		t.Error("a wrong cookie got", got.status)
	}
	wantContains(t, d.do("GET /", "").header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
}

func TestHostAndOrigin(t *testing.T) {
	d := start(t, func(c *config.Config) { c.AllowedHosts = []string{"Index.test"} }, nil)
	for _, c := range []struct {
		headers []string
		want    api.Code
	}{
		{[]string{"Host", "localhost:9"}, ""},
		{[]string{"Host", "[::1]"}, ""},
		{[]string{"Host", "index.test", "Origin", "https://index.test"}, ""},
		{[]string{"Sec-Fetch-Site", "same-origin"}, ""},
		{[]string{"Host", "other.test"}, api.CodeForbidden},
		{[]string{"Host", "localhost.other.test"}, api.CodeForbidden},
		{[]string{"Origin", "http://other.test"}, api.CodeForbidden},
		{[]string{"Origin", d.site}, api.CodeForbidden},
		{[]string{"Origin", "null"}, api.CodeForbidden},
		{[]string{"Sec-Fetch-Site", "same-site"}, api.CodeForbidden},
	} {
		if got := d.do("GET /v1/progress", "", c.headers...); got.code() != c.want || (got.status == http.StatusOK) != (c.want == "") {
			t.Errorf("%v: %d %s", c.headers, got.status, got.body)
		}
	}
}

func TestTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil)
	defer donor.Close()
	pair, file := donor.TLS.Certificates[0], filepath.Join(t.TempDir(), "pair.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})...)
	if err := os.WriteFile(file, text, 0o600); err != nil {
		t.Fatal(err)
	}
	d := start(t, func(c *config.Config) { c.TLS = config.TLS{Cert: file, Key: file} }, nil)
	d.client.Transport = donor.Client().Transport
	d.ok("GET /v1/status", "", "Host", donor.Certificate().DNSNames[0])
	wantContains(t, d.do("GET /login?token="+testToken, "").header.Get("Set-Cookie"), "Secure")
}
