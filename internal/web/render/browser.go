package render

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/chromedp"

	"example.com/percolator/internal/bytesize"
)

var usualPaths = []string{
	"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "chrome-headless-shell",
	"/Applications/Chromium.app/Contents/MacOS/Chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
}

// Find returns the browser at path, or if that is empty the first of the usual ones that is installed.
func Find(path string) (string, error) {
	if path != "" {
		found, err := exec.LookPath(path)
		if err != nil {
			return "", fmt.Errorf("the browser %s cannot be run: %w", path, errors.Unwrap(err))
		}
		return found, nil
	}
	for _, usual := range usualPaths {
		if found, err := exec.LookPath(usual); err == nil {
			return found, nil
		}
	}
	return "", errors.New("rendering needs Chromium or Chrome, and there is none on PATH: install one, or give its path in the settings")
}

// offlineFlags cut off what interception does not see: WebSocket, WebRTC, WebTransport, prefetching,
// service workers and the browser's own services. No host resolves, not even an IP address. Besides,
// everything must go through a proxy that does not resolve either, and UDP cannot.
var offlineFlags = []chromedp.ExecAllocatorOption{
	chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
	chromedp.Flag("proxy-server", "http://proxy.invalid"),
	chromedp.Flag("proxy-bypass-list", "<-loopback>"),
	chromedp.Flag("webrtc-ip-handling-policy", "disable_non_proxied_udp"),
	chromedp.Flag("force-webrtc-ip-handling-policy", "disable_non_proxied_udp"), // its name in the headless shell
	chromedp.Flag("disable-quic", true),
}

const (
	maxProcessBytes = 1 << 30
	idleTime        = time.Minute // after which the browser stops, until it is needed again
)

// browserLost says why a browser stopped while it had pages open.
type browserLost string

func (b browserLost) Error() string { return string(b) }

// browser keeps a Chromium running while pages need one.
type browser struct {
	path  string
	flags []chromedp.ExecAllocatorOption

	mu       sync.Mutex
	running  *process
	closed   bool
	users    int
	lastUsed time.Time
}

// process is one run of Chromium.
type process struct {
	ctx     context.Context // chromedp's, which ends with the process
	kill    context.CancelCauseFunc
	stopped chan struct{} // closed once its files are gone too
}

// acquire returns a running browser, which the caller must release.
func (b *browser) acquire() (*process, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return nil, errors.New("the browser is closed")
	}
	if b.running == nil || b.running.ctx.Err() != nil {
		started, err := b.start()
		if err != nil {
			return nil, err
		}
		b.running = started
	}
	b.users++
	return b.running, nil
}

func (b *browser) release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.users--
	b.lastUsed = time.Now()
}

func (b *browser) close() {
	b.mu.Lock()
	p := b.running
	b.closed = true
	b.mu.Unlock()
	if p != nil {
		p.kill(nil)
		<-p.stopped
	}
}

func (b *browser) start() (*process, error) {
	path, err := Find(b.path)
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp("", "percolator-browser")
	if err != nil {
		return nil, err
	}
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], b.flags, []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(path),
		chromedp.Env("XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home, "TZ=UTC"), // a service may have no home to write in
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),                          // Chromium has none for root
		chromedp.DisableGPU,
		chromedp.WindowSize(1280, 900),
		chromedp.Flag("js-flags", "--max-old-space-size=512"),
		chromedp.Flag("disable-popup-blocking", false),
		chromedp.Flag("disable-component-update", true),
		// The first two use multicast.
		chromedp.Flag("disable-features", "MediaRouter,WebRtcHideLocalIpsWithMdns,Translate,OptimizationHints,Prerender2"),
	})
	root, kill := context.WithCancelCause(context.Background())
	allocator, waitForExit := chromedp.NewExecAllocator(root, options...)
	debug := func(format string, args ...any) { slog.Debug("browser: " + fmt.Sprintf(format, args...)) }
	ctx, cancel := chromedp.NewContext(allocator, chromedp.WithLogf(debug), chromedp.WithErrorf(debug))
	p := &process{ctx, kill, make(chan struct{})}
	cleanUp := func() {
		kill(nil)
		cancel()
		waitForExit()
		os.RemoveAll(home)
		close(p.stopped)
	}
	giveUp := time.AfterFunc(time.Minute, func() { kill(nil) })
	defer giveUp.Stop()
	if err := chromedp.Do(ctx); err != nil {
		cleanUp()
		slog.Warn("the browser did not start", "path", path, "error", err)
		return nil, fmt.Errorf("the browser %s did not start; the log says why", path)
	}
	go func() {
		defer cleanUp()
		b.watch(p)
	}()
	return p, nil
}

// watch returns when a process has ended, or has ended it for being idle, stuck or too large.
func (b *browser) watch(p *process) {
	tick := time.NewTicker(250 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-p.ctx.Done():
			return
		case <-tick.C:
		}
		b.mu.Lock()
		busy := b.users > 0
		if !busy && time.Since(b.lastUsed) > idleTime {
			p.kill(nil)
		}
		b.mu.Unlock()
		if !busy {
			continue
		}
		if err := p.checkMemory(); err != nil {
			p.kill(err)
		}
	}
}

// checkMemory covers what the limit on the JavaScript heap does not, such as the DOM and typed
// arrays. It sees sizes only on Linux.
func (p *process) checkMemory() error {
	ctx, cancel := context.WithTimeout(p.ctx, time.Minute)
	defer cancel()
	info, err := chromedp.CallBrowser(ctx, systeminfo.GetProcessInfo, cdp.Empty{})
	if err != nil {
		return errCrashed
	}
	for _, child := range info.ProcessInfo {
		statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", child.ID))
		var mapped, resident int64
		if _, err := fmt.Sscan(string(statm), &mapped, &resident); err == nil && resident*int64(os.Getpagesize()) > maxProcessBytes {
			return browserLost("the browser needed more than " + bytesize.Format(maxProcessBytes) + " of memory")
		}
	}
	return nil
}

const errCrashed = browserLost("the browser crashed")

// explain returns why the process has ended, if that is what made a command fail with err.
func (p *process) explain(err error) error {
	select {
	case <-p.ctx.Done():
	case <-time.After(time.Second): // a command can fail before the end is noticed
		return err
	}
	if cause := context.Cause(p.ctx); is[browserLost](cause) {
		return cause
	}
	return errCrashed
}
