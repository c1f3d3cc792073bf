//go:build unix

package main

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"percolator": main, "faulty": faulty})
}

// faulty is the command with a fault, named in $FAULT, that strikes once there is a file strike.
func faulty() {
	go func() {
		for _, err := os.Stat("strike"); err != nil; _, err = os.Stat("strike") {
			time.Sleep(10 * time.Millisecond)
		}
		switch os.Getenv("FAULT") {
		case "log":
			log.Print("a line from a library")
		case "fatal": // like a lack of memory, it is no panic and cannot be recovered
			new(sync.Mutex).Unlock()
		default:
			panic("a fault")
		}
	}()
	main()
}

// TestScripts runs the scenarios in testdata, and those named command*.txtar in a feature's.
// In each, $SITE serves the folder site.
func TestScripts(t *testing.T) {
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	own, _ := filepath.Glob("testdata/*.txtar") // only a malformed pattern fails
	features, _ := filepath.Glob("../../observers/*/testdata/command*.txtar")
	testscript.Run(t, testscript.Params{
		Files: slices.Concat(own, features),
		Cmds:  map[string]func(*testscript.TestScript, bool, []string){"await": await, "capture": capture},
		Setup: func(env *testscript.Env) error {
			site := httptest.NewServer(siteHandler(env.WorkDir))
			env.Defer(site.Close)
			env.Setenv("SITE", site.URL)
			env.Setenv("PERCOLATOR_DATA", env.WorkDir+"/data")
			env.Setenv("PERCOLATOR_LISTEN", "127.0.0.1:0")
			env.Setenv("CHECKOUT", checkout)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
	})
}

// siteHandler serves work/site and two pages of its own. /wide has enough links
// for an export to fill a pipe. /slow writes the file asked, and answers once
// there is a file answer.
func siteHandler(work string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(work+"/site")))
	mux.HandleFunc("/wide", func(w http.ResponseWriter, _ *http.Request) {
		for i := range 400 {
			fmt.Fprintf(w, `<a href="http://elsewhere.test/%d/%s">link</a>`, i, strings.Repeat("x", 2000))
		}
	})
	mux.HandleFunc("/slow", func(w http.ResponseWriter, r *http.Request) {
		if err := os.WriteFile(work+"/asked", []byte("yes"), 0o600); err != nil {
			panic(err)
		}
		for r.Context().Err() == nil {
			if _, err := os.Stat(work + "/answer"); err == nil {
				fmt.Fprint(w, "<p>at last")
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
	})
	return mux
}

// await FILE [REGEXP [COUNT]] waits until a file exists, or has that many matches.
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern, count := "", 1
	if len(args) > 1 {
		pattern = args[1]
	}
	if len(args) > 2 {
		count, _ = strconv.Atoi(args[2])
	}
	wanted := regexp.MustCompile("(?m)" + pattern)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		text, err := os.ReadFile(ts.MkAbs(args[0]))
		if err == nil && len(wanted.FindAll(text, count)) == count {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("%s never matched %q; it has:\n%s", args[0], pattern, text)
		}
	}
}

// capture NAME puts the last standard output in a variable.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}
