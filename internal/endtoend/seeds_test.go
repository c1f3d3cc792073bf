//go:build linux

package endtoend

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/percolator/internal/testsite"
)

var highWater = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMiB follows a process to its end. The figure that wait4 gives would include its parent's memory.
func (p *process) peakMiB() (peak int) {
	await(p.t, "the end of the process", func() bool {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid)) // it may have ended
		if match := highWater.FindSubmatch(status); match != nil {
			_, err := fmt.Sscan(string(match[1]), &peak)
			must(p.t, err)
		}
		time.Sleep(10 * time.Millisecond)
		return !p.running()
	})
	return peak >> 10
}

func TestFloodOfSeeds(t *testing.T) {
	site, seeds := testsite.New(t), pick(20_000, 1_000_000)
	var list bytes.Buffer
	for i := range seeds {
		fmt.Fprintf(&list, "%s/page/%d\n", site.URL, i)
	}
	file := filepath.Join(t.TempDir(), "seeds.txt")
	must(t, os.WriteFile(file, list.Bytes(), 0o600))

	ix, began := newIndex(t), time.Now()
	p := ix.start("ingest", "--detach", "--file", file)
	peak := p.peakMiB()
	p.succeed()
	cpu := p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
	t.Logf("%d seeds: %.1f s, %.1f s of CPU, at most %d MiB resident", seeds, time.Since(began).Seconds(), cpu.Seconds(), peak)

	if peak > 1024 {
		t.Errorf("memory reached %d MiB", peak)
	}
	if stored := strings.Count(ix.run("seeds"), "\n"); stored != seeds {
		t.Errorf("%d seeds are stored, want %d", stored, seeds)
	}
	if asked := site.TakeTraffic().Requests; len(asked) > 0 {
		t.Errorf("a detached ingest fetched %d pages", len(asked))
	}
}
