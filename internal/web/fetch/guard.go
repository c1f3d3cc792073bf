package fetch

import (
	"context"
	"errors"
	"net/netip"
	"syscall"

	"code.dny.dev/ssrf"

	"example.com/percolator/internal/web/urlkey"
)

var errPrivateAddress = errors.New("the host has a private, loopback or link-local address, and no seed or setting names it")

var publicAddresses = ssrf.New(ssrf.WithAnyPort())

// checkAddress is the address guard.
func checkAddress(addr netip.Addr) error {
	if ssrf.IPv6NAT64Prefix.Contains(addr) { // on an IPv6-only network every IPv4 host appears so
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	if publicAddresses.SafeAddr(addr.Unmap()) != nil {
		return errPrivateAddress
	}
	return nil
}

// isPrivateName reports whether a hostname shows by itself that the guard would refuse it.
func isPrivateName(hostname string) bool {
	if addr, ok := urlkey.HostAddress(hostname); ok {
		return checkAddress(addr) != nil
	}
	return urlkey.IsLoopback(hostname)
}

// checkDial applies the guard to the address that a net.Dialer is about to connect to.
func checkDial(_, address string, _ syscall.RawConn) error {
	dialled, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return checkAddress(dialled.Addr())
}

// checkName applies the guard to every address of a name that a proxy will dial.
func (n *network) checkName(ctx context.Context, hostname string) error {
	addrs, err := n.lookup(ctx, "ip", hostname)
	for _, addr := range addrs {
		if err := checkAddress(addr); err != nil {
			return err
		}
	}
	return err
}
