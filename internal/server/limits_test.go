package server

import (
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/percolator/observers/api"
)

func TestStalledReaderIsDropped(t *testing.T) {
	d := start(t, nil, func(l *limits) { l.slots[api.Bulk], l.write, l.queue = 1, 300*time.Millisecond, time.Minute })
	d.crawl("SITE/big")
	stalled := d.open("GET /v1/body?url=SITE/big")
	must(stalled.Read(make([]byte, 1)))
	d.ok("GET /v1/seeds", "") // gets the only slot once the other has lost it
	if n, _ := io.Copy(io.Discard, stalled); n >= bigPage {
		t.Errorf("the stalled reader got all %d bytes", n)
	}
}

func TestFullClassesRefuseAndStarveNoOther(t *testing.T) {
	d := start(t, nil, func(l *limits) { l.slots[api.Bulk], l.slots[api.OpenEnded], l.queue = 1, 2, 20*time.Millisecond })
	d.crawl("SITE/big")
	var held []net.Conn
	for _, request := range []string{"GET /v1/changes?follow=true", "GET /v1/changes?follow=true", "GET /v1/body?url=SITE/big"} {
		conn := d.open(request)
		must(conn.Read(make([]byte, 1)))
		held = append(held, conn)
	}
	var flood sync.WaitGroup
	for range 20 {
		flood.Go(func() {
			for request, want := range map[string]api.Code{
				"GET /v1/wait": api.CodeBusy, "GET /v1/export/pages": api.CodeBusy, "GET /v1/status": "", "GET /v1/fingerprint?url=SITE/big": "",
			} {
				if got := d.do(request, ""); got.code() != want || (got.status == http.StatusOK) == (got.header.Get("Retry-After") != "") {
					t.Errorf("%s: %d %s", request, got.status, got.body)
				}
			}
		})
	}
	flood.Wait()
	for _, conn := range held {
		conn.Close()
	}
	eventually(t, "the slots come free", func() bool {
		return d.do("GET /v1/wait", "").status == http.StatusOK && d.do("GET /v1/seeds", "").status == http.StatusOK
	})
}

// A request may not dawdle, but an upload that keeps moving may take longer than the limit.
func TestTimeLimitsOnRequests(t *testing.T) {
	const limit = time.Second
	d := start(t, nil, func(l *limits) { l.header, l.read = limit, limit })
	send := func(pause time.Duration, pieces ...string) string {
		conn := must(net.Dial("tcp", d.listener.Addr().String()))
		defer conn.Close()
		for _, piece := range pieces {
			_, _ = io.WriteString(conn, piece) // the answer tells
			time.Sleep(pause)
		}
		answer, _ := io.ReadAll(conn)
		return string(answer)
	}
	header := "POST /v1/ingest HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nTransfer-Encoding: chunked\r\nAuthorization: Bearer " + testToken + "\r\n\r\n"
	var all sync.WaitGroup
	all.Go(func() {
		if answer := send(0, "GET /healthz HTTP/1.1\r\n"); strings.Contains(answer, "200") {
			t.Error("half a header got", answer)
		}
	})
	all.Go(func() { wantContains(t, send(0, header), `"code":"timeout"`) })
	all.Go(func() {
		pieces := []string{header}
		for _, b := range d.site + "/spare\n" {
			pieces = append(pieces, "1\r\n"+string(b)+"\r\n")
		}
		wantContains(t, send(limit/20, append(pieces, "0\r\n\r\n")...), `"targets":1`)
	})
	all.Wait()
}
