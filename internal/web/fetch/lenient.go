package fetch

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"
)

// roundTrip sends a request. If it fails in a way that a browser would get past, it is sent again on
// the lenient transport, which the host then keeps.
func (c *Client) roundTrip(req *http.Request, call *call) (*http.Response, error) {
	r := route{guarded: call.guarded(), lenient: call.host.lenient.Load()}
	for try := 0; ; try++ {
		resp, err := c.network.roundTrip(req, r)
		if err == nil {
			if try > 0 {
				call.host.lenient.Store(true)
			}
			return resp, nil
		}
		_, malformed := malformation(err)
		needsHTTP1 := strings.Contains(err.Error(), "HTTP_1_1_REQUIRED") // net/http keeps the type to itself
		mendable := !r.lenient && (malformed || needsHTTP1) || try < maxIssuers && c.fetchIssuer(req.Context(), call, err)
		if !mendable {
			return nil, err
		}
		r.lenient = true
	}
}

// makeLenient makes a transport mend the heads of responses, and verify certificates with the
// intermediates that v has fetched.
func makeLenient(t *http.Transport, v *verifier) {
	dial, strict := t.DialContext, t.TLSClientConfig
	configFor := func(hostname string) *tls.Config {
		config := strict.Clone()
		config.ServerName = hostname
		config.InsecureSkipVerify = true // only so that VerifyConnection does it instead
		config.VerifyConnection = func(state tls.ConnectionState) error { return v.verify(hostname, state) }
		return config
	}
	t.TLSClientConfig = configFor("") // inside a proxy's tunnel
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return newMendingConn(conn), nil
	}
	t.DialTLSContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(ctx, t.TLSHandshakeTimeout)
		defer cancel()
		hostname, _, _ := net.SplitHostPort(address) // which has just been dialled
		secured := tls.Client(conn, configFor(hostname))
		if err := secured.HandshakeContext(ctx); err != nil {
			conn.Close()
			return nil, err
		}
		return newMendingConn(secured), nil
	}
}

// mendingConn rewrites the head of each HTTP/1 response so that net/http reads it as Chromium does.
type mendingConn struct {
	net.Conn
	in         *bufio.Reader
	expectHead atomic.Bool  // a request has been written, so the next byte begins a response
	head       bytes.Buffer // mended, and not yet read
}

func newMendingConn(conn net.Conn) *mendingConn {
	return &mendingConn{Conn: conn, in: bufio.NewReader(conn)}
}

func (c *mendingConn) Write(p []byte) (int, error) {
	if bytes.HasPrefix(p, []byte("GET ")) || bytes.HasPrefix(p, []byte("HEAD ")) {
		c.expectHead.Store(true)
	}
	return c.Conn.Write(p)
}

func (c *mendingConn) Read(p []byte) (int, error) {
	if c.head.Len() == 0 {
		if _, err := c.in.Peek(1); err != nil { // net/http starts to read before it writes
			return 0, err
		}
		if !c.expectHead.Swap(false) {
			return c.in.Read(p)
		}
		if err := c.mendHead(); err != nil {
			return 0, err
		}
	}
	return c.head.Read(p)
}

var (
	statusLine = regexp.MustCompile(`(?i)^.{0,4}HTTP(/1\.[1-9]|/[2-9])?\S*\s+(\d{3})(?:\D|$)`)
	digits     = regexp.MustCompile(`^\d{1,18}$`)
)

func (c *mendingConn) mendHead() error {
	room := maxHeaderBytes
	line, err := c.readLine(&room)
	for line == "" && err == nil {
		line, err = c.readLine(&room)
	}
	if err != nil {
		return err
	}
	match := statusLine.FindStringSubmatch(line)
	if match == nil {
		c.head.WriteString(line + "\r\n") // for net/http to quote
		return nil
	}
	minor, status := min(len(match[1]), 1), match[2]
	fmt.Fprintf(&c.head, "HTTP/1.%d %s\r\n", minor, status)
	if status[0] == '1' { // the real head follows
		c.expectHead.Store(true)
	}
	var lines []string
	for {
		line, err := c.readLine(&room)
		switch {
		case err != nil:
			return err
		case line == "":
			writeFields(&c.head, lines)
			return nil
		case (line[0] == ' ' || line[0] == '\t') && len(lines) > 0 && len(lines[len(lines)-1]) < 8<<10:
			lines[len(lines)-1] += line
		default:
			lines = append(lines, line)
		}
	}
}

func (c *mendingConn) readLine(room *int) (string, error) {
	var line []byte
	for {
		part, more, err := c.in.ReadLine()
		*room -= len(part) + 1
		if *room < 0 {
			return "", errors.New("malformed HTTP response: the header is too long")
		}
		line = append(line, part...)
		if err != nil || !more {
			return string(line), err
		}
	}
}

// writeFields writes the header lines that make sense. Lengths that disagree stay an error, as in a browser.
func writeFields(out *bytes.Buffer, lines []string) {
	chunked := false
	for _, line := range lines {
		name, value, ok := strings.Cut(line, ":")
		name, value = strings.TrimRight(name, " \t"), strings.TrimSpace(value)
		switch {
		case !ok || !isToken(name) || !httpguts.ValidHeaderFieldValue(value):
		case strings.EqualFold(name, "Transfer-Encoding"):
			chunked = chunked || httpguts.HeaderValuesContainsToken([]string{value}, "chunked")
		case strings.EqualFold(name, "Content-Length"):
			for length := range strings.SplitSeq(value, ",") {
				length = strings.TrimSpace(length)
				if digits.MatchString(length) {
					fmt.Fprintf(out, "%s: %s\r\n", name, length)
				}
			}
		default:
			fmt.Fprintf(out, "%s: %s\r\n", name, value)
		}
	}
	if chunked {
		out.WriteString("Transfer-Encoding: chunked\r\n")
	}
	out.WriteString("\r\n")
}
