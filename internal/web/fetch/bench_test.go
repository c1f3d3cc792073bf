package fetch

import (
	"bufio"
	"net"
	"strings"
	"testing"

	"example.com/percolator/internal/web/internal/webtest"
)

// cannedServer answers with next to no work, so that a benchmark measures the client.
func cannedServer(b *testing.B, response []byte) string {
	listener := webtest.Must(net.Listen("tcp", "127.0.0.1:0"))
	b.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				for lines := bufio.NewScanner(conn); lines.Scan(); {
					if len(lines.Bytes()) == 0 {
						_, _ = conn.Write(response)
					}
				}
			}()
		}
	}()
	return "http://" + listener.Addr().String() + "/docs/page.html"
}

func BenchmarkFetch(b *testing.B) {
	const header = "Content-Type: text/html; charset=utf-8\r\nContent-Length: 25000\r\nDate: " + tuesday + "\r\nLast-Modified: " + monday + "\r\n\r\n"
	for _, c := range []struct {
		name, response string
		validators     Validators
		want           Outcome
	}{
		{"download", "HTTP/1.1 200 OK\r\n" + header + strings.Repeat("x", 25000), Validators{}, OK},
		{"ETag", "HTTP/1.1 304 Not Modified\r\n\r\n", Validators{ETag: `"1"`}, Unchanged},
		{"date", "HTTP/1.1 200 OK\r\n" + header, Validators{LastModified: monday, Length: 25000}, Unchanged},
	} {
		b.Run(c.name, func(b *testing.B) {
			client := newClient(b, Options{})
			req := Request{URL: cannedServer(b, []byte(c.response)), Validators: c.validators, Named: true, IgnoreRobots: true}
			b.ReportAllocs()
			b.SetParallelism(4)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					got, _ := client.Fetch(b.Context(), req)
					if got.Release(); got.Outcome != c.want {
						b.Errorf("got %+v", got)
					}
				}
			})
		})
	}
}
