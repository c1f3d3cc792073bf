package fetch

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"example.com/percolator/internal/web/internal/webtest"
)

// verbatimServer gives every request the same bytes.
func verbatimServer(t *testing.T, config *tls.Config, response string) (url string, connections *atomic.Int32) {
	listener, scheme, connections := webtest.Must(net.Listen("tcp", "127.0.0.1:0")), "http://", new(atomic.Int32)
	t.Cleanup(func() { listener.Close() })
	if config != nil {
		listener, scheme = tls.NewListener(listener, config), "https://"
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			connections.Add(1)
			go func() {
				defer conn.Close()
				for in := bufio.NewReader(conn); ; {
					if _, err := http.ReadRequest(in); err != nil {
						return
					}
					if _, _ = io.WriteString(conn, response); !strings.Contains(response, "Content-Length: 2") {
						return
					}
				}
			}()
		}
	}()
	return scheme + listener.Addr().String() + "/", connections
}

func ask(t *testing.T, c *Client, url string) Response {
	return mustFetch(t, c, Request{URL: url, Named: true, IgnoreRobots: true})
}

func TestSloppyResponsesAreRead(t *testing.T) {
	root := issue(nil, "")
	c := newClient(t, Options{CAFile: root.file(t), Tries: 1})
	for _, config := range []*tls.Config{nil, issue(root, "").config()} {
		for _, head := range []string{
			"HTTP/1.1 200 OK\r\nno colon here\r\nContent-Length: 2",
			"HTTP/1.1 200: OK\r\nContent-Length: 2",
			"\r\nhttp/1.1  200\nContent-Length: 2",
			"HTTP/1.1 200 OK\r\n indented: first\r\nA(b): c\r\n: d\r\nE: \x01\r\nContent-Length: 2",
			"HTTP/1.1 200 OK\r\nContent-Length: 2, 2",
			"HTTP/1.1 200 OK\r\nTransfer-Encoding: identity\r\nContent-Length: 2",
			"HTTP/1.1 103 Early Hints\r\nnonsense\r\n\r\nHTTP/1.1 200 OK\r\nnonsense\r\nContent-Length: 2",
			"HTTP/1.1 200 OK\r\nContent-Length: many",
		} {
			url, connections := verbatimServer(t, config, head+"\r\nContent-Type: text/x;\r\n charset=y\r\n\r\nhi")
			for range 3 {
				got := ask(t, c, url)
				webtest.Equal(t, head, got.Reason+got.ContentType+string(got.Body), "text/x; charset=yhi")
			}
			if n := connections.Load(); n > 2 && !strings.Contains(head, "many") {
				t.Errorf("%q took %d connections", head, n)
			}
		}
	}
	for response, want := range map[string]string{
		"HTTP/1.1 404: Not Found\r\n\r\n": "HTTP 404",
		"SSH-2.0-OpenSSH\r\n":             `"SSH-2.0-OpenSSH"`,
		"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 3\r\n\r\nabc": "multiple Content-Length",
	} {
		url, _ := verbatimServer(t, nil, response)
		if got := ask(t, c, url); !strings.Contains(got.Reason, want) {
			t.Errorf("%q: got %q, want %q", response, got.Reason, want)
		}
	}
}

// certificate can sign others, and serve 127.0.0.1.
type certificate struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

// issue returns a certificate that names where its parent's is, or a root if there is no parent.
func issue(parent *certificate, parentURL string) *certificate {
	c := &certificate{key: webtest.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), Certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
		IPAddresses: []net.IP{{127, 0, 0, 1}}, IssuingCertificateURL: strings.Fields(parentURL),
	}}
	if parent == nil {
		parent = c
	}
	c.Certificate = webtest.Must(x509.ParseCertificate(webtest.Must(x509.CreateCertificate(rand.Reader, c.Certificate, parent.Certificate, c.key.Public(), parent.key))))
	return c
}

func (c *certificate) config() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{c.Raw}, PrivateKey: c.key}}}
}

func (c *certificate) pem() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw}))
}

// file returns the path of the certificate, with its key.
func (c *certificate) file(t *testing.T) string {
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: webtest.Must(x509.MarshalPKCS8PrivateKey(c.key))})
	path := filepath.Join(t.TempDir(), "certificate.pem")
	webtest.Must(0, os.WriteFile(path, append(key, c.pem()...), 0o600))
	return path
}

func TestMissingIntermediatesAreFetchedAndVerified(t *testing.T) {
	ca := newSite(t, routes{})
	root, stranger := issue(nil, ""), issue(nil, "")
	upper := issue(root, "")
	lower := issue(upper, ca.URL+"/upper")
	ca.set("/upper", ok(upper.pem()))
	ca.set("/lower", ok(string(lower.Raw)))
	ca.set("/unnamed", ok(string(lower.Raw)))
	ca.set("/stranger", ok(string(stranger.Raw)))
	serve := func(leaf *certificate) string {
		url, _ := verbatimServer(t, leaf.config(), "HTTP/1.1 200 OK\r\n\r\n")
		return url
	}
	c := newClient(t, Options{CAFile: root.file(t), Tries: 1})
	for range 2 {
		expect(t, ask(t, c, serve(issue(lower, "ldap://ca.test/ "+ca.URL+"/lower"))), OK, "")
	}
	webtest.Equal(t, "requests for issuers", ca.count("*"), 2)
	expect(t, ask(t, c, serve(issue(stranger, ca.URL+"/stranger"))), Failed, "unknown authority")
	expect(t, ask(t, c, serve(issue(stranger, ca.URL+"/lower"))), Failed, "unknown authority")
	expect(t, ask(t, c, serve(issue(lower, byName(ca.URL)+"/unnamed"))), Failed, "unknown authority")
	webtest.Equal(t, "requests past the address guard", ca.count("/unnamed"), 0)

	misnamed := byName(serve(issue(lower, ca.URL+"/lower")))
	c.hosts.acquire(strings.TrimSuffix(misnamed, "/")).lenient.Store(true)
	expect(t, ask(t, c, misnamed), Failed, "for another host")
}

func TestServerThatRenegotiates(t *testing.T) {
	root := issue(nil, "")
	cmd := exec.Command("openssl", "s_server", "-accept", "127.0.0.1:0", "-tls1_2", "-state", "-cert", issue(root, "").file(t))
	in, out := webtest.Must(cmd.StdinPipe()), bufio.NewReader(webtest.Must(cmd.StdoutPipe()))
	cmd.Stderr = cmd.Stdout
	if cmd.Start() != nil {
		t.Skip("there is no openssl, and Go's server cannot renegotiate")
	}
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	after := func(text string) string {
		for {
			line, err := out.ReadString('\n')
			if _, rest, found := strings.Cut(line, text); found || err != nil {
				return strings.TrimSpace(rest)
			}
		}
	}
	address := after("ACCEPT ")
	go func() {
		after("GET /")
		_, _ = io.WriteString(in, "r\n") // its command to renegotiate
		after("write finished")
		_, _ = io.WriteString(in, "HTTP/1.1 204 No Content\r\n\r\n")
	}()
	expect(t, ask(t, newClient(t, Options{CAFile: root.file(t), Tries: 1}), "https://"+address+"/"), OK, "")
}

func TestServerThatRequiresHTTP1(t *testing.T) {
	root := issue(nil, "")
	for name, refuse := range map[string]func(*http2.Framer, uint32) error{
		"RST_STREAM": func(f *http2.Framer, id uint32) error { return f.WriteRSTStream(id, http2.ErrCodeHTTP11Required) },
		"GOAWAY":     func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeHTTP11Required, nil) },
	} {
		s := unstartedSite(t, routes{"/": func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) }})
		s.TLS, s.Config.ErrorLog = issue(root, "").config(), log.New(io.Discard, "", 0)
		s.TLS.NextProtos = []string{"h2", "http/1.1"}
		s.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
			_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
			framer := http2.NewFramer(conn, conn)
			_ = framer.WriteSettings()
			for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
				if frame.Header().Type == http2.FrameHeaders {
					_ = refuse(framer, frame.Header().StreamID)
				}
			}
		}}
		s.StartTLS()
		got := get(t, newClient(t, Options{CAFile: root.file(t), Tries: 1}), s.URL+"/")
		webtest.Equal(t, name, got.Reason+string(got.Body), "HTTP/1.1")
	}
}

func TestProxyThatRefusesATunnel(t *testing.T) {
	proxy, _ := verbatimServer(t, nil, "HTTP/1.1 407 Who are you\r\n\r\n")
	t.Setenv("HTTPS_PROXY", proxy)
	t.Setenv("NO_PROXY", "none.test")
	got := get(t, newClient(t, Options{Tries: 1}), "https://site.test/")
	expect(t, got, Failed, "the proxy answered CONNECT with HTTP 407 Proxy Authentication Required")
	webtest.Equal(t, "the host is down", got.HostDown, false)
}
