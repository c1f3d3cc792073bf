package ui_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"example.com/percolator/config"
	"example.com/percolator/internal/server/holder"
)

// daemon is the real server on a store of its own.
type daemon struct {
	config     config.Config
	url, login string
	stop       func()
}

func startDaemon(t *testing.T, adjust ...func(*config.Config)) *daemon {
	d := &daemon{config: config.Default()}
	d.config.Data, d.config.Listen = t.TempDir(), "127.0.0.1:0"
	for _, change := range adjust {
		change(&d.config)
	}
	d.start(t)
	return d
}

// start serves on the address of the last run, if there was one.
func (d *daemon) start(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		ended <- holder.Serve(ctx, d.config, slog.New(slog.DiscardHandler), nil, func(url, login string) {
			d.url, d.login = url, login
			close(ready)
		})
	}()
	d.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("serve: %v", err)
		}
	})
	select {
	case <-ready:
	case err := <-ended:
		t.Fatalf("serve: %v", err)
	}
	d.config.Listen = strings.TrimPrefix(d.url, "http://")
	t.Cleanup(d.stop)
}

// tab is a page in headless Chromium. It records what the page logs and requests.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu       sync.Mutex
	logged   []string
	requests []string
}

func openTab(t *testing.T) *tab {
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
			break
		}
	}
	if path == "" {
		t.Skip("the web page is not tested: there is no chromium on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	b := &tab{t: t}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(release)
	ctx, closeTab := chromedp.NewContext(allocator, chromedp.WithListener(func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			b.record(&b.requests, sent.Request.URL)
		}
	}))
	t.Cleanup(closeTab)
	b.ctx = ctx
	console := chromedp.Console(ctx)
	go func() {
		for message, err := range console {
			if err == nil {
				b.record(&b.logged, message.String())
			}
		}
	}()
	return b
}

func (b *tab) record(list *[]string, entry string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	*list = append(*list, entry)
}

func (b *tab) recorded(list *[]string) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(*list)
}

const patience = time.Minute

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText"))
		b.t.Fatalf("%v\nconsole: %q\npage:\n%.3000s", err, b.recorded(&b.logged), text)
	}
}

// until waits for a JavaScript condition.
func (b *tab) until(format string, args ...any) {
	b.t.Helper()
	condition := fmt.Sprintf(format, args...)
	b.do(chromedp.Func(func(ctx context.Context, target *chromedp.Target) error {
		for {
			if holds, err := chromedp.Evaluate[bool]("Boolean("+condition+")")(ctx, target); err == nil && holds {
				return nil
			}
			select {
			case <-ctx.Done():
				return fmt.Errorf("never true: %s", condition)
			case <-time.After(20 * time.Millisecond):
			}
		}
	}))
}

// sees waits for text in an element that matches selector.
func (b *tab) sees(selector, text string) {
	b.t.Helper()
	b.until("[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))", selector, text)
}

func (b *tab) counts(selector string, n int) {
	b.t.Helper()
	b.until("document.querySelectorAll(%q).length === %d", selector, n)
}

// jobsEnded waits until the overview lists so many jobs that have ended.
func (b *tab) jobsEnded(n int) {
	b.t.Helper()
	b.until(`document.querySelector("#jobs").textContent.split("took").length === %d`, n+1)
}

// press works a link or a button, found by its text, with the keyboard.
func (b *tab) press(within, text string) {
	b.t.Helper()
	b.until(`(e => (e?.focus(), e === document.activeElement))(
		[...document.querySelectorAll(%q)].find(e => e.textContent === %q))`, within+" :is(a, button, summary)", text)
	b.do(chromedp.KeyEvent("\r"))
}

func (b *tab) types(selector, text string) {
	b.t.Helper()
	b.until("(e => (e.select(), e.focus(), true))(document.querySelector(%q))", selector)
	b.do(chromedp.KeyEvent(text))
}

// visit shows a view, and waits until it has loaded.
func (b *tab) visit(route string) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(
		`new Promise(shown => { addEventListener("hashchange", () => shown(), {once: true}); location.hash === %[1]q ? shown() : location.hash = %[1]q })`, route),
		chromedp.EvalAwaitPromise))
	b.counts("[aria-busy]", 0)
}

// staysClean fails if the page has logged anything, a breach of its policy included, or asked another origin.
func (b *tab) staysClean(origin string) {
	b.t.Helper()
	if logged := b.recorded(&b.logged); len(logged) > 0 {
		b.t.Errorf("the console has %q", logged)
	}
	requests := b.recorded(&b.requests)
	if len(requests) == 0 {
		b.t.Error("no request was recorded")
	}
	for _, url := range requests {
		if !strings.HasPrefix(url, origin+"/") && !strings.HasPrefix(url, "data:") { // as is the icon of a date field
			b.t.Errorf("the page asked for %s", url)
		}
	}
}
