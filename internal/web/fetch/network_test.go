package fetch

import (
	"bufio"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"net/textproto"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/percolator/internal/web/internal/webtest"
	"example.com/percolator/internal/web/urlkey"
)

func TestAddressCheck(t *testing.T) {
	for address, allowed := range map[string]bool{
		"127.0.0.1": false, "10.1.2.3": false, "169.254.1.1": false, "0.0.0.0": false, "::1": false, "fd00::1": false,
		"::ffff:192.168.0.1": false, "64:ff9b::a00:1": false,
		"93.184.216.34": true, "::ffff:93.184.216.34": true, "64:ff9b::5db8:d822": true, "2606:2800::1": true,
	} {
		webtest.Equal(t, address, checkAddress(netip.MustParseAddr(address)) == nil, allowed)
	}
}

func TestGuard(t *testing.T) {
	s, c := newSite(t, routes{"/": ok("")}), newClient(t, Options{})
	for _, url := range []string{s.URL + "/", byName(s.URL) + "/"} {
		expect(t, mustFetch(t, c, Request{URL: url}), Blocked, "private")
		expect(t, get(t, c, url), OK, "")
		expect(t, mustFetch(t, c, Request{URL: url}), Blocked, "private")

		// Past the check of names, with a connection in the other pool, the dialler still refuses.
		h := c.hosts.acquire(urlkey.Origin(url))
		expect(t, c.send(t.Context(), &call{Request: Request{URL: url}, host: h, method: http.MethodGet}).Response, Blocked, "private")
	}
	webtest.Equal(t, "requests", s.count("/"), 2)

	allowed := newClient(t, Options{Hosts: []HostOptions{{Host: "127.0.0.1", AllowPrivate: true}}})
	expect(t, mustFetch(t, allowed, Request{URL: s.URL + "/"}), OK, "")

	s.set(robotsPath, redirect(byName(s.URL)+"/"))
	expect(t, get(t, newClient(t, Options{}), s.URL+"/"), Failed, "private")
	webtest.Equal(t, "requests", s.count("/"), 3)
}

// rawServer answers every request with its request line, which net/http's server might refuse.
func rawServer(t *testing.T) string {
	listener := webtest.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			r := textproto.NewReader(bufio.NewReader(conn))
			line, _ := r.ReadLine()
			_, _ = r.ReadMIMEHeader()
			fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\n", line)
			conn.Close()
		}
	}()
	return "http://" + listener.Addr().String()
}

func TestRequestTargetIsTheKey(t *testing.T) {
	origin, c := rawServer(t), newClient(t, Options{})
	for _, target := range []string{"/100%", "/a|b[c]?d=%|{", "/%2f%7E", "//x", "/?"} {
		webtest.Equal(t, target, string(get(t, c, origin+target).Body), "GET "+target+" HTTP/1.1")
	}
}

func TestProxy(t *testing.T) {
	t.Setenv("HTTP_PROXY", rawServer(t))
	t.Setenv("NO_PROXY", "none.test")
	c := newClient(t, Options{})
	c.network.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		addrs := []netip.Addr{netip.MustParseAddr("93.184.216.34")} // never dialled: the proxy is a mock
		if host == "inner.test" {
			addrs = append(addrs, netip.MustParseAddr("10.0.0.1"))
		}
		return addrs, nil
	}
	webtest.Equal(t, "request", string(mustFetch(t, c, Request{URL: "http://outer.test/100%"}).Body), "GET http://outer.test/100% HTTP/1.1")
	expect(t, mustFetch(t, c, Request{URL: "http://inner.test/"}), Blocked, "private")
	expect(t, get(t, c, "http://inner.test/"), OK, "")
	expect(t, mustFetch(t, c, Request{URL: "http://inner.test/"}), Blocked, "private")
}

func TestTLS(t *testing.T) {
	s := unstartedSite(t, routes{"*": func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Proto, r.RequestURI) }})
	s.EnableHTTP2, s.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	s.StartTLS()
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	webtest.Must(0, os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), 0o600))

	c := newClient(t, Options{CAFile: caFile, Tries: 1})
	webtest.Equal(t, "protocol and target", string(get(t, c, s.URL+"/a|b").Body), "HTTP/2.0/a|b")
	expect(t, get(t, c, byName(s.URL)+"/"), Failed, "for another host")
	expect(t, get(t, c, strings.Replace(newSite(t, nil).URL, "http", "https", 1)+"/"), Failed, "try http://")
	expect(t, get(t, newClient(t, Options{Tries: 1}), s.URL+"/"), Failed, "unknown authority")
	_, err := NewClient(Options{CAFile: "network.go"})
	webtest.ErrorHas(t, err, "no PEM certificate")
}

func TestNetworkFailuresHaveSteadyReasons(t *testing.T) {
	s := newSite(t, routes{"/": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }})
	c := newClient(t, Options{Tries: 1})
	webtest.Equal(t, "aborted", get(t, c, s.URL+"/").Reason, "the connection was closed with no answer")
	s.Close()
	webtest.Equal(t, "refused", get(t, c, s.URL+"/").Reason, "connection refused")
	webtest.Equal(t, "DNS", failure(&net.OpError{Op: "dial", Err: &net.DNSError{IsNotFound: true, Server: "a:53"}}).Reason, "DNS: no such host")
}

func FuzzRequestURL(f *testing.F) {
	for _, typed := range []string{"localhost:1/a b", "http://u:p@[::1]/%", "é.fr?é", "h//x^"} {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		if key, err := urlkey.Parse(typed); err == nil {
			webtest.Equal(t, "the request target", strings.TrimPrefix(requestURL(key).RequestURI(), urlkey.Origin(key)), urlkey.RequestTarget(key))
		}
	})
}
