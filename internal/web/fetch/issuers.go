package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/maypok86/otter/v2"

	"example.com/percolator/internal/web/internal/cache"
	"example.com/percolator/internal/web/urlkey"
)

const (
	maxIssuers     = 4 // fetched for one chain
	maxIssuerBytes = 64 << 10
)

// verifier verifies the certificates of servers that leave out an intermediate. Like a browser it
// takes that from the URL in the certificate. What it finds there is trusted no more than what the
// server sent: the chain must still end in a root.
type verifier struct {
	roots   *x509.CertPool
	issuers *otter.Cache[string, *x509.Certificate] // by URL
}

func newVerifier(roots *x509.CertPool) *verifier {
	return &verifier{roots, cache.New(4<<20, func(url string, c *x509.Certificate) int { return len(url) + 4*len(c.Raw) })}
}

// complete returns a chain with the issuers that have been fetched for it, and the URL of one that has not.
func (v *verifier) complete(sent []*x509.Certificate) (chain []*x509.Certificate, missing string) {
	chain = slices.Clone(sent)
	for i := 0; i < len(chain) && len(chain) < len(sent)+maxIssuers; i++ {
		for _, url := range chain[i].IssuingCertificateURL {
			if issuer, ok := v.issuers.GetIfPresent(url); ok && chain[i].CheckSignatureFrom(issuer) == nil {
				chain = append(chain, issuer)
				break
			}
			if _, ok := urlkey.Resolve(url, url); ok && urlkey.IsAbsolute(url) {
				missing = url // the last is the nearest to a root
				break
			}
		}
	}
	return chain, missing
}

// verify does what crypto/tls does, with more intermediates. An empty hostname means that of the
// handshake, which has none for an IP address.
func (v *verifier) verify(hostname string, state tls.ConnectionState) error {
	hostname = cmp.Or(hostname, state.ServerName)
	if hostname == "" {
		return errors.New("tls: no name to verify the certificate against")
	}
	chain, _ := v.complete(state.PeerCertificates)
	options := x509.VerifyOptions{DNSName: hostname, Roots: v.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
	}
	return nil
}

// fetchIssuer reports whether a call failed for want of an intermediate, and one is now at hand.
func (c *Client) fetchIssuer(ctx context.Context, call *call, err error) bool {
	failed, ok := errors.AsType[*tls.CertificateVerificationError](err)
	if !ok || !is[x509.UnknownAuthorityError](failed.Err) {
		return false
	}
	v := c.network.verifier
	chain, url := v.complete(failed.UnverifiedCertificates)
	if len(chain) > len(failed.UnverifiedCertificates) &&
		v.verify(requestURL(call.URL).Hostname(), tls.ConnectionState{PeerCertificates: failed.UnverifiedCertificates}) == nil {
		return true
	}
	if url == "" {
		return false
	}
	key, _ := urlkey.Resolve(url, url)
	issuer, err := c.downloadCertificate(ctx, call.onward(key))
	if err != nil {
		return false
	}
	v.issuers.Set(url, issuer)
	return true
}

// downloadCertificate takes no turn at the issuer's host: its caller holds a connection, and must not wait for another.
func (c *Client) downloadCertificate(ctx context.Context, from Request) (*x509.Certificate, error) {
	guarded := !from.Named && !c.hosts.ruleFor(urlkey.Origin(from.URL)).allowPrivate
	if guarded && isPrivateName(urlkey.Hostname(from.URL)) {
		return nil, errPrivateAddress
	}
	req := &http.Request{URL: requestURL(from.URL), Header: http.Header{"User-Agent": {c.options.UserAgent}}}
	resp, err := c.network.roundTrip(req.WithContext(ctx), route{guarded: guarded})
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	der, err := io.ReadAll(io.LimitReader(resp.Body, maxIssuerBytes))
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(der); block != nil {
		der = block.Bytes
	}
	return x509.ParseCertificate(der)
}
