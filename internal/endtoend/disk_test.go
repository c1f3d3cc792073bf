//go:build linux

package endtoend

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/percolator/internal/testsite"
)

// smallDisk mounts a file system that the test can resize.
func smallDisk(t *testing.T) (dir string, resize func(bytes int)) {
	dir = t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"); err != nil {
		t.Skip("skipped: this needs the right to mount a tmpfs:", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir, func(bytes int) {
		must(t, syscall.Mount("tmpfs", dir, "tmpfs", syscall.MS_REMOUNT, fmt.Sprint("size=", bytes)))
	}
}

func checkDiskFull(t *testing.T, p *process) {
	t.Helper()
	message := p.fail()
	if !strings.Contains(message, "no space left on device") || strings.Contains(message, "goroutine") || strings.Contains(message, "Settled") {
		t.Fatalf("%q on a full disk said:\n%s", p.cmd.Args[1:], message)
	}
	t.Logf("%s: %s", p.cmd.Args[1], message)
}

func TestFullDisk(t *testing.T) {
	site := testsite.New(t)
	testsite.Generate(site, 1, 200, 5)
	news := newsroom{site: site, noise: rand.NewChaCha8([32]byte{})}
	for range 50 {
		news.publish()
	}
	seeds := []string{site.URL + "/", site.URL + "/news"}
	want := freshExport(t, seeds...)

	onBothCommitPaths(t, func(t *testing.T, commit string) {
		disk, resize := smallDisk(t)
		ix := index{t, filepath.Join(disk, "data"), []string{commit}, binary}
		checkDiskFull(t, ix.start(append([]string{"ingest"}, seeds...)...))
		checkDiskFull(t, ix.start("wait"))

		// With room to open and none to finish, a daemon stops, and so does a command that waits on it.
		resize(5 * mib)
		ix.run("status")
		d := ix.start("serve", "--listen", "127.0.0.1:0")
		checkDiskFull(t, ix.start("wait"))
		checkDiskFull(t, d)

		resize(256 * mib)
		ix.run("wait")
		ix.check(want)
		ix.checkFeed()

		other, _ := smallDisk(t)
		checkDiskFull(t, ix.start("backup", filepath.Join(other, "backup")))
		if left, err := os.ReadDir(other); err != nil || len(left) > 0 {
			t.Errorf("a backup that failed left %v, %v", left, err)
		}
	})
}
