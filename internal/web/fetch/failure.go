package fetch

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"

	"example.com/percolator/internal/web/internal/textutil"
)

// failure puts an error from the network into words. It quotes no more of the error than a line that
// the server sent: the rest holds ports, addresses and times that differ between runs, and perhaps a
// proxy's credentials.
func failure(err error) result {
	switch {
	case errors.Is(err, errWithdrawn):
		return result{Response: Response{Withdrawn: true}}
	case errors.Is(err, errPrivateAddress):
		return resultOf(Blocked, 0, errPrivateAddress.Error())
	}
	got := resultOf(Failed, 0, "")
	got.Reason, got.fault = describe(err)
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "proxyconnect" {
		got.Reason, got.fault = "the proxy cannot be reached: "+got.Reason, noProxy
	}
	return got
}

// tunnelRefused is a proxy's status in answer to CONNECT.
type tunnelRefused int

func (t tunnelRefused) Error() string {
	return "the proxy answered CONNECT with " + statusText(int(t))
}

// malformation returns what net/http says of a response that it cannot parse, which quotes the bad line.
func malformation(err error) (string, bool) {
	text := err.Error() // these have no types
	for _, start := range []string{"malformed ", "bad Content-Length", "invalid empty Content-Length", "message cannot contain", "unsupported transfer", "too many transfer"} {
		if i := strings.Index(text, start); i >= 0 {
			return textutil.Truncate(strings.ToValidUTF8(text[i:], "?"), 200), true
		}
	}
	return "", false
}

func describe(err error) (string, fault) {
	if refused, ok := errors.AsType[tunnelRefused](err); ok {
		return refused.Error(), noProxy
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		if dns.IsNotFound {
			return "DNS: no such host", unreachable
		}
		return "DNS: the lookup failed", unreachable
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "TLS: " + describeCertificate(certificate.Err), unreachable
	}
	if what, ok := malformation(err); ok {
		return "the answer is not valid HTTP: " + what, serverError
	}
	timeout, _ := errors.AsType[net.Error](err)
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused", unreachable
	case timeout != nil && timeout.Timeout():
		return "timed out while connecting", unreachable
	case op != nil && op.Op == "dial":
		return "the host cannot be reached", unreachable
	case is[tls.RecordHeaderError](err):
		return "TLS: the server does not speak it on this port; try http://", unreachable
	case strings.Contains(err.Error(), "tls: "): // most of these have no type
		return "TLS: the handshake failed", unreachable
	case op != nil, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), strings.Contains(err.Error(), "server closed"):
		return "the connection was closed with no answer", serverError
	}
	return "the server or proxy gave no valid HTTP answer", serverError
}

func describeCertificate(err error) string {
	invalid, ok := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case ok && invalid.Reason == x509.Expired:
		return "the certificate has expired or is not valid yet"
	case is[x509.HostnameError](err):
		return "the certificate is for another host"
	case is[x509.UnknownAuthorityError](err):
		return "the certificate is signed by an unknown authority; a private one goes in fetch.ca_file"
	}
	return "the certificate is not valid"
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// bodyFailure puts into words why a body could not be read.
func (c *Client) bodyFailure(status int, err error) result {
	got := resultOf(Failed, status, "")
	switch {
	case errors.Is(err, errTimedOut):
		got.Reason = fmt.Sprintf("timed out: the body took longer than the limit of %s", c.options.Timeout)
	case errors.Is(err, errTooManyCodings):
		got.Reason = err.Error()
	case errors.Is(err, io.ErrUnexpectedEOF):
		got.Reason, got.fault = "the body was cut short", serverError
	default:
		got.Reason = "the body does not decode as its Content-Encoding says"
	}
	return got
}
