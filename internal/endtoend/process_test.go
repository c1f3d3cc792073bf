//go:build linux

package endtoend

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"testing"
	"time"

	_ "example.com/percolator/internal/cli" // so that a change to the command voids cached results
	"example.com/percolator/store/mongostore/mongotest"
)

var (
	long   = os.Getenv("PERCOLATOR_LONG") == "1"
	binary string
)

// pick chooses by mode.
func pick[T any](quick, inLongMode T) T {
	if long {
		return inLongMode
	}
	return quick
}

// onlyInLongMode skips a test that costs more than continuous integration can spare.
func onlyInLongMode(t *testing.T) {
	if !long {
		t.Skip("skipped: PERCOLATOR_LONG is not 1")
	}
}

// patience is how long anything may take before it counts as stuck.
var patience = pick(4*time.Minute, 15*time.Minute)

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "endtoend-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "percolator")
	if out, err := exec.Command("go", "build", "-race=false", "-buildvcs=false", "-o", binary, "../../cmd/percolator").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build the command: %v\n%s", err, out)
		return 1
	}
	return mongotest.Run(m)
}

// transcript is output that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// process is a program that ends no later than its test.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	ended          chan struct{}
}

func launch(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, ended: make(chan struct{})}
	if cmd.Stderr = &p.stderr; cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		defer close(p.ended)
		runtime.LockOSThread() // the signal comes when the parent thread ends
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // wait gives the status
		}
	}()
	must(t, <-started)
	t.Cleanup(func() { p.kill() })
	return p
}

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// signal does nothing to a process that has ended.
func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

// kill is kill -9, and reports whether that is what ended the process.
func (p *process) kill() bool {
	p.signal(syscall.SIGKILL)
	<-p.ended
	return !p.cmd.ProcessState.Exited()
}

// wait returns the exit status.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		p.signal(syscall.SIGQUIT)
		<-p.ended
		p.t.Fatalf("%q is stuck:\n%s", p.cmd.Args[1:], &p.stderr)
	}
	return p.cmd.ProcessState.ExitCode()
}

// succeed waits for status 0, and returns the output.
func (p *process) succeed() string {
	p.t.Helper()
	if status := p.wait(); status != 0 {
		p.t.Fatalf("%q ended with status %d:\n%.3000s\n%s", p.cmd.Args[1:], status, &p.stdout, &p.stderr)
	}
	return p.stdout.String()
}

// fail waits for status 1, and returns the message.
func (p *process) fail() string {
	p.t.Helper()
	if status := p.wait(); status != 1 {
		p.t.Fatalf("%q ended with status %d, want 1:\n%s", p.cmd.Args[1:], status, &p.stderr)
	}
	return p.stderr.String()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for began := time.Now(); !happened(); time.Sleep(time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
