package fetch

import (
	"bufio"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/percolator/internal/web/internal/webtest"
)

const (
	monday  = "Mon, 01 Jan 2024 00:00:00 GMT"
	tuesday = "Tue, 02 Jan 2024 00:00:00 GMT"
)

func TestValidatorsOfAFreshEditAreNotReused(t *testing.T) {
	page := func(date string) http.HandlerFunc {
		return ok("x", "Date", date, "ETag", `"1"`, "Last-Modified", monday)
	}
	s, c := newSite(t, routes{"/old": page("Mon, 01 Jan 2024 00:00:02 GMT"), "/new": page("Mon, 01 Jan 2024 00:00:01 GMT")}), newClient(t, Options{})
	webtest.Equal(t, "just edited", get(t, c, s.URL+"/new").Validators, Validators{})
	webtest.Equal(t, "settled", get(t, c, s.URL+"/old").Validators, Validators{`"1"`, monday, 1})
}

func TestNotModifiedCountsOnlyWithTheSameValidators(t *testing.T) {
	s, c := newSite(t, routes{}), newClient(t, Options{})
	ask := func(header ...string) Response {
		s.set("/", func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("If-None-Match") == "" {
				return
			}
			conn, _, _ := http.NewResponseController(w).Hijack() // net/http would drop Content-Type
			defer conn.Close()
			webtest.Must(conn.Write([]byte("HTTP/1.1 304 x\r\nConnection: close\r\n" + strings.Join(append(header, "\r\n"), "\r\n"))))
		})
		return mustFetch(t, c, Request{URL: s.URL + "/", Named: true, Validators: Validators{`W/"1"`, tuesday, 1}})
	}
	expect(t, ask(), Unchanged, "")
	expect(t, ask(`ETag: "1"`, "Last-Modified: "+tuesday), Unchanged, "")
	expect(t, ask(`ETag: "2"`), OK, "")
	expect(t, ask(`ETag: "1"`, "Last-Modified: "+monday), OK, "")
	got := ask("Content-Type: text/html;charset=koi8-r", "X-Robots-Tag: noindex")
	webtest.Equal(t, "new headers", []string{got.ContentType, got.Header.Get("X-Robots-Tag")}, []string{"text/html; charset=koi8-r", "noindex"})
}

func pythonServer(t *testing.T, dir string) string {
	cmd := exec.Command("python3", "-u", "-m", "http.server", "-b", "127.0.0.1", "-d", dir, "0")
	out := webtest.Must(cmd.StdoutPipe())
	if cmd.Start() != nil {
		t.Skip("there is no python3")
	}
	t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	return regexp.MustCompile(`http://[\d.:]+`).FindString(webtest.Must(bufio.NewReader(out).ReadString('\n')))
}

func TestRollbackIsSeenWithOnlyADate(t *testing.T) {
	files := func(dir string) http.HandlerFunc { return http.FileServer(http.Dir(dir)).ServeHTTP }
	for name, serve := range map[string]func(*testing.T, string) string{
		"Go":     func(t *testing.T, dir string) string { return newSite(t, routes{"*": files(dir)}).URL },
		"Python": pythonServer,
		"no HEAD": func(t *testing.T, dir string) string {
			return newSite(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodHead {
					status(405)(w, r)
				} else {
					files(dir)(w, r)
				}
			}}).URL
		},
		"gzip": func(t *testing.T, dir string) string {
			return newSite(t, routes{"*": func(w http.ResponseWriter, r *http.Request) {
				info, err := os.Stat(dir + r.URL.Path)
				if err != nil || !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
					files(dir)(w, r)
					return
				}
				body := encode("gzip", string(webtest.Must(os.ReadFile(dir+r.URL.Path))))
				ok(body, "Content-Encoding", "gzip", "Last-Modified", info.ModTime().UTC().Format(http.TimeFormat))(w, r)
			}}).URL
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, c := t.TempDir(), newClient(t, Options{})
			file, req := filepath.Join(dir, "a.html"), Request{URL: serve(t, dir) + "/a.html", Named: true}
			for _, version := range [][2]string{{"first", tuesday}, {"older", monday}, {"longer", monday}, {"", monday}, {"x", monday}} {
				webtest.Must(0, os.WriteFile(file, []byte(version[0]), 0o600))
				webtest.Must(0, os.Chtimes(file, time.Time{}, webtest.Must(http.ParseTime(version[1]))))
				got := mustFetch(t, c, req)
				expect(t, got, OK, "")
				webtest.Equal(t, "body", string(got.Body), version[0])
				req.Validators = got.Validators
				expect(t, mustFetch(t, c, req), Unchanged, "")
			}
			webtest.Must(0, os.Remove(file))
			expect(t, mustFetch(t, c, req), Gone, "404")
		})
	}
}

func TestHostThatDropsHeadIsAskedWithGet(t *testing.T) {
	for name, drop := range map[string]http.HandlerFunc{"silent": hang, "closed": failuresOf["closed sockets"].handler} {
		runTimeless(t, name, func(t *testing.T) {
			c, s := pipedClient(t, Options{Tries: 1}, routes{"/": func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodHead {
					drop(w, r)
				}
				ok("x", "Last-Modified", monday)(w, r)
			}})
			req := Request{URL: pipedOrigin + "/", Named: true, IgnoreRobots: true, Validators: Validators{LastModified: monday, Length: 1}}
			for range 3 {
				expect(t, mustFetch(t, c, req), Unchanged, "")
			}
			webtest.Equal(t, "requests", s.count("/"), 4)
		})
	}
}

func TestUnchangedPageCostsOneRequestOnAKeptConnection(t *testing.T) {
	var connections, downloads atomic.Int32
	s := unstartedSite(t, routes{"/": func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			downloads.Add(1)
		}
		http.ServeContent(w, r, "a.html", webtest.Must(http.ParseTime(monday)), strings.NewReader(strings.Repeat("x", 1<<20)))
	}})
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	s.Start()
	c := newClient(t, Options{})
	req := Request{URL: s.URL + "/", Named: true, Validators: get(t, c, s.URL+"/").Validators}
	for range 20 {
		expect(t, mustFetch(t, c, req), Unchanged, "")
	}
	webtest.Equal(t, "requests, downloads and connections", []int{s.count("/"), int(downloads.Load()), int(connections.Load())}, []int{21, 1, 1})
}
