//go:build linux

package endtoend

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"example.com/percolator/internal/testsite"
)

const mib = 1 << 20

// newsroom keeps publishing large pages and dropping the oldest, so that much
// is written while the site stays the same size.
type newsroom struct {
	site      *testsite.Site
	noise     *rand.ChaCha8
	current   []string
	published int
}

const storyBytes = 128 << 10

func (n *newsroom) publish() {
	story := make([]byte, storyBytes)
	_, _ = n.noise.Read(story) // never fails
	n.published++
	path := fmt.Sprint("/news/", n.published)
	n.site.Set(path, testsite.Page{Raw: string(story), Type: "application/octet-stream"})
	if n.current = append(n.current, path); len(n.current) > 50 {
		n.site.Delete(n.current[0])
		n.current = n.current[1:]
	}
	n.site.Link("/news", n.current...)
}

// stallExport starts an export and stops reading it. The function returned reads
// the rest, and reports whether the daemon had cut the export short.
func (ix index) stallExport() (resume func() (cut bool)) {
	r, w, err := os.Pipe()
	must(ix.t, err)
	cmd := ix.command("export", "links")
	cmd.Stdout = w
	p := launch(ix.t, cmd)
	must(ix.t, w.Close())
	return func() bool {
		defer r.Close()
		if !p.running() {
			ix.t.Fatalf("the export did not stall: %s", &p.stderr)
		}
		_, err := io.Copy(io.Discard, r)
		must(ix.t, err)
		return p.wait() == 1
	}
}

// folderBytes passes over files that go while it looks.
func folderBytes(t testing.TB, dir string) (total float64) {
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			total += float64(info.Size())
		}
	}
	return total
}

// gauge is one quantity, sampled through a soak.
type gauge struct {
	name    string
	samples []float64
}

// peaks gives the highest sample in each quarter, which sees past a sawtooth.
func (g gauge) peaks() (peaks [4]float64) {
	for i := range peaks {
		peaks[i] = slices.Max(g.samples[i*len(g.samples)/4 : (i+1)*len(g.samples)/4])
	}
	return peaks
}

// checkLevel fails steady growth, which would put the last quarter at twice the second.
func (g gauge) checkLevel(t *testing.T, slack float64) {
	if peaks := g.peaks(); peaks[3] > 1.3*peaks[1]+slack {
		t.Errorf("%s did not level off: %.0f", g.name, peaks)
	}
}

func TestSoak(t *testing.T) {
	onBothCommitPaths(t, func(t *testing.T, commit string) {
		t.Parallel()
		const step = 250 * time.Millisecond
		steps, snapshotAge := pick(32, 4800), pick(time.Second, 30*time.Second)
		site := testsite.New(t)
		editor := testsite.Generate(site, 1, pick(300, 1000), pick(30, 10))
		news := newsroom{site: site, noise: rand.NewChaCha8([32]byte{})}
		news.publish()
		seeds := []string{site.URL + "/", site.URL + "/news"}

		ix := newIndex(t, commit, "RECRAWL_MIN=1s", "RECRAWL_MAX="+pick("4s", "30s"), "FEED_RETENTION="+pick("2s", "1m"), "SNAPSHOT_AGE="+snapshotAge.String())
		d := ix.serve()
		ix.run(append([]string{"ingest"}, seeds...)...)
		crawled := d.metrics()["percolator_feed_cursor"]

		memory, goroutines, disk := gauge{name: "resident MiB"}, gauge{name: "goroutines"}, gauge{name: "store MiB"}
		resume, stalled, cuts := ix.stallExport(), time.Now(), 0
		tick := time.NewTicker(step)
		defer tick.Stop()
		for i := 1; i <= steps; i++ {
			<-tick.C
			news.publish()
			d.get("/v1/fingerprint?url=" + url.QueryEscape(seeds[0]))
			if i%4 == 0 {
				editor.Edit()
				d.get("/v1/search?q=p1")
				m := d.metrics()
				memory.samples = append(memory.samples, m["process_resident_memory_bytes"]/mib)
				goroutines.samples = append(goroutines.samples, m["go_goroutines"])
				disk.samples = append(disk.samples, folderBytes(t, filepath.Join(ix.dir, "store"))/mib)
			}
			if i%pick(16, 80) == 0 {
				ix.run("forget", "--orphans")
				site.TakeTraffic()
			}
			if time.Since(stalled) > 4*snapshotAge {
				if cuts++; !resume() {
					t.Error("an export that stalled for longer than snapshot_age did not fail")
				}
				resume, stalled = ix.stallExport(), time.Now()
			}
		}

		m := d.metrics()
		changes := m["percolator_feed_cursor"] - crawled
		t.Logf("%v: %d MiB published, %.0f changes, %.0f commits, %d stalled exports cut, %.0f s of CPU",
			time.Duration(steps)*step, news.published*storyBytes/mib, changes, m["percolator_commits_total"], cuts, m["process_cpu_seconds_total"])
		if changes == 0 || cuts == 0 {
			t.Error("the schedule found no change, or no export stalled for long enough")
		}
		for _, g := range []gauge{memory, goroutines, disk} {
			t.Logf("%s, the peak of each quarter: %.0f", g.name, g.peaks())
		}
		goroutines.checkLevel(t, 50)
		if long { // it takes minutes to fill Pebble's memtables and logs once
			memory.checkLevel(t, 0)
			disk.checkLevel(t, 0)
		}

		d.stop()
		ix.run("refresh")
		ix.check(freshExport(t, seeds...))
	})
}
