package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// commands times each command on a small and a large store, start-up included, with no daemon.
func (b *bench) commands() {
	lines := []string{
		"status", "seeds", "fingerprint SEED", "show SEED", "cat SEED --text", "inspect pages SEED",
		"links SEED --out", "links SEED --in", "links SEED --reach", "fingerprint SEED --tree", "path FAR", "path SEED FAR", "map SEED",
		"broken", "duplicates", "orphans", "changes", "export pages", "export links", "export links --format csv",
		"refresh SEED", "verify", "backup COPY",
	}
	figures := map[string][]string{}
	for _, m := range pick(b, []manual{postgres, openjdk}, []manual{postgres}) {
		seed, data := b.serve(b.folder(m)), b.empty("data")
		b.job(data, "ingest", seed)
		far := b.lastLine(data, "links", seed, "--reach")
		for _, line := range lines {
			args := strings.Fields(strings.NewReplacer("SEED", seed, "FAR", far, "COPY", b.path("copy")).Replace(line))
			c := b.costs(func() cost {
				b.empty("copy")
				cmd := b.command(data, args...)
				cmd.Stdout = io.Discard
				return execute(cmd)
			})[0]
			figures[line] = append(figures[line], m.name+": "+duration(c.wall))
		}
	}
	for _, line := range lines {
		report("`"+line+"`", strings.Join(figures[line], "; "), "")
	}
}

func (b *bench) lastLine(data string, args ...string) string {
	var stdout bytes.Buffer
	cmd := b.command(data, args...)
	cmd.Stdout = &stdout
	execute(cmd)
	lines := strings.Fields(stdout.String())
	return lines[len(lines)-1]
}

// wrkScript asks for the paths in a file, at random.
const wrkScript = `local requests = {}
function init(args)
	for path in io.lines(args[1]) do requests[#requests + 1] = wrk.format(nil, path) end
end
function request() return requests[math.random(#requests)] end`

var wrkRate = regexp.MustCompile(`Requests/sec:\s+([\d.]+)`)

func (b *bench) httpQueries() {
	data, seed := b.empty("data"), b.serve(b.folder(postgres))
	b.job(data, "ingest", seed)
	var reached bytes.Buffer
	list := b.command(data, "links", seed, "--reach")
	list.Stdout = &reached
	execute(list)
	var paths []string
	for key := range strings.FieldsSeq(reached.String()) {
		paths = append(paths, fingerprintPath(key))
	}
	check(os.WriteFile(b.path("paths"), []byte(strings.Join(paths, "\n")), 0o600))
	check(os.WriteFile(b.path("wrk.lua"), []byte(wrkScript), 0o600))

	d := b.daemon(data)
	defer d.stop()
	answer := d.call(http.MethodGet, paths[0], nil)
	constant := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(answer)
	}))
	defer constant.Close()
	load := func(base string) func() rate {
		return func() rate {
			out := must(exec.Command("wrk", "-t1", "-c32", "-d"+pick(b, "3s", "1s"), "-H", "Authorization: Bearer "+d.token,
				"-s", b.path("wrk.lua"), base, "--", b.path("paths")).Output())
			expect(!bytes.Contains(out, []byte("Non-2xx")), "some requests failed:\n%s", out)
			return rate{perSecond: must(strconv.ParseFloat(string(wrkRate.FindSubmatch(out)[1]), 64))}
		}
	}
	rates := b.rates(load(d.base), load(constant.URL))
	compareRates("Fingerprint by key over HTTP", rates[0], "a constant handler", rates[1], 0.6)

	m := pick(b, openjdk, python)
	crawl := b.command(data, "ingest", b.serve(b.folder(m)))
	check(crawl.Start())
	crawled := make(chan error, 1)
	go func() { crawled <- crawl.Wait() }()
	// Requests go out on a timetable, so that a stall counts against all that it holds up.
	const pause = 2 * time.Millisecond
	latencies := make(chan time.Duration, 1<<16)
	sent := 0
	for tick := time.NewTicker(pause); len(crawled) == 0 && sent < cap(latencies); sent++ {
		began, path := <-tick.C, paths[sent%len(paths)]
		go func() {
			d.call(http.MethodGet, path, nil)
			latencies <- time.Since(began)
		}()
	}
	check(<-crawled)
	times := make([]time.Duration, sent)
	for i := range times {
		times[i] = <-latencies
	}
	p99 := percentile(times, 0.99)
	report("Fingerprint over HTTP while "+m.name+" is crawled", fmt.Sprintf("median %s, p99 %s", duration(percentile(times, 0.5)), duration(p99)),
		"p99 under 10 ms, "+met(p99 < 10*time.Millisecond))
	status := b.status(data)
	report("Transactions of that crawl", fmt.Sprintf("%d commits, %d conflicts", status.Commits, status.Conflicts), "")
}
