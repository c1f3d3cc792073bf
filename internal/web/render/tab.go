package render

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	cdpfetch "github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
	"golang.org/x/sync/semaphore"

	"example.com/percolator/internal/web/fetch"
)

// A page runs on a virtual clock, which skips idle time and stands still while a request is open. So
// it is seen at the same moment of its own, however busy the machine or slow the host. Workers keep
// real time, so after that the page is looked at until it holds still.
const (
	runTime     = 5 * time.Second
	lookApart   = 50 * time.Millisecond
	workerTime  = 500 * time.Millisecond // in place of lookApart
	maxLooks    = 10
	waitsFactor = 10 // with its waits for the network, a page may take this many times its Timeout
)

// snapshotScript gives "" for a DOM past its limit.
//
//go:embed snapshot.js
var snapshotScript string

// tab renders one page, with no cookies or storage from any other.
type tab struct {
	request    *fetch.Request
	key, route string
	page       fetch.Response
	resources  *resourceCache

	ctx     context.Context // chromedp's; it ends with the cause of a failure
	fail    context.CancelCauseFunc
	expired chan struct{} // the virtual time that was granted has passed

	opened      atomic.Bool // the page itself has been served
	hasWorker   atomic.Bool
	requests    atomic.Int64
	loading     atomic.Int64
	connections *semaphore.Weighted

	mu     sync.Mutex
	loaded map[string]loadedFile
	size   int
}

// loadedFile is a resource as a page got it.
type loadedFile struct {
	fetch.Resource
	outcome fetch.Outcome
	status  int
}

// show renders the page that req found at key, and returns what it loaded by key.
func (r *Renderer) show(ctx context.Context, req fetch.Request, key, route string, page fetch.Response) (dom []byte, loaded map[string]loadedFile, err error) {
	process, err := r.browser.acquire()
	if err != nil {
		return nil, nil, err
	}
	defer r.browser.release()
	tabCtx, closeTab := chromedp.NewContext(process.ctx, chromedp.WithNewBrowserContext(), chromedp.WithRuntimeDisabled())
	defer closeTab()
	t := &tab{
		request: &req, key: key, route: route, page: page, resources: r.resources,
		expired: make(chan struct{}, 1), connections: semaphore.NewWeighted(maxOpenRequests), loaded: map[string]loadedFile{},
	}
	t.ctx, t.fail = context.WithCancelCause(tabCtx)
	defer t.fail(nil)
	defer context.AfterFunc(ctx, func() { t.fail(ctx.Err()) })()

	// The tab lives as long as the context that opens it, and must outlive t.ctx to be closed.
	if err = chromedp.Listen(tabCtx, t.handle); err == nil {
		go t.limitTime(r.options.Timeout)
		dom, err = t.run()
	}
	if err != nil {
		if cause := context.Cause(t.ctx); cause != nil && !errors.Is(cause, context.Canceled) || ctx.Err() != nil {
			return nil, nil, cmp.Or(cause, err)
		}
		return nil, nil, process.explain(err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return dom, maps.Clone(t.loaded), nil
}

// handle takes the tab's events. It must not block.
func (t *tab) handle(event any) {
	switch event := event.(type) {
	case *cdpfetch.EventRequestPaused:
		t.intercept(event)
	case *emulation.EventVirtualTimeBudgetExpired:
		select {
		case t.expired <- struct{}{}:
		default:
		}
	case *page.EventJavascriptDialogOpening:
		go func() { _, _ = chromedp.Call(t.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{}) }()
	case *target.EventAttachedToTarget:
		if event.TargetInfo.Type == "worker" {
			t.hasWorker.Store(true)
		}
	case *inspector.EventTargetCrashed:
		t.fail(errors.New("the page crashed its tab, perhaps for want of memory"))
	}
}

func (t *tab) limitTime(limit time.Duration) {
	const step = 50 * time.Millisecond
	tick := time.NewTicker(step)
	defer tick.Stop()
	for start, spent := time.Now(), time.Duration(0); spent < limit && time.Since(start) < waitsFactor*limit; {
		select {
		case <-t.ctx.Done():
			return
		case <-tick.C:
		}
		if t.loading.Load() == 0 {
			spent += step
		}
	}
	t.fail(fmt.Errorf("timed out: the page was still busy after the limit of %s", limit))
}

func (t *tab) run() ([]byte, error) {
	frame, err := t.open()
	if err != nil {
		return nil, err
	}
	if err := t.advance(runTime); err != nil {
		return nil, err
	}
	var dom string
	for look := 1; ; look++ {
		before, requests := dom, t.requests.Load()
		if dom, err = t.snapshot(frame); err != nil {
			return nil, err
		}
		if dom == before || look == maxLooks {
			return []byte(dom), context.Cause(t.ctx)
		}
		for quiet := false; !quiet; requests = t.requests.Load() {
			if err := t.pause(); err != nil {
				return nil, err
			}
			quiet = t.loading.Load() == 0 && t.requests.Load() == requests
		}
	}
}

// pause lets a moment pass on both clocks.
func (t *tab) pause() error {
	moment := lookApart
	if t.hasWorker.Load() {
		moment = workerTime
	}
	time.Sleep(moment)
	return t.advance(moment)
}

func (t *tab) open() (cdp.FrameID, error) {
	noDownloads := cdpbrowser.SetDownloadBehaviorParams{
		Behavior: cdpbrowser.SetDownloadBehaviorBehaviorDeny, BrowserContextID: chromedp.FromContext(t.ctx).BrowserContextID,
	}
	if _, err := chromedp.CallBrowser(t.ctx, cdpbrowser.SetDownloadBehavior, noDownloads); err != nil {
		return "", err
	}
	if _, err := chromedp.Call(t.ctx, cdpfetch.Enable, cdpfetch.EnableParams{}); err != nil {
		return "", err
	}
	pause := emulation.SetVirtualTimePolicyParams{Policy: emulation.VirtualTimePolicyPause}
	if _, err := chromedp.Call(t.ctx, emulation.SetVirtualTimePolicy, pause); err != nil {
		return "", err
	}
	opened, err := chromedp.Call(t.ctx, page.Navigate, page.NavigateParams{URL: strings.TrimSuffix(t.key+"#"+t.route, "#")})
	if err == nil && opened.ErrorText != "" {
		err = errors.New("the browser did not open it: " + opened.ErrorText)
	}
	return opened.FrameID, err
}

// advance lets some virtual time pass.
func (t *tab) advance(by time.Duration) error {
	_, err := chromedp.Call(t.ctx, emulation.SetVirtualTimePolicy, emulation.SetVirtualTimePolicyParams{
		Policy: emulation.VirtualTimePolicyPauseIfNetworkFetchesPending, Budget: new(float64(by.Milliseconds())),
		MaxVirtualTimeTaskStarvationCount: 1000,
	})
	if err != nil {
		return err
	}
	select {
	case <-t.expired:
		return nil
	case <-t.ctx.Done():
		return t.ctx.Err()
	}
}

// snapshot reads the DOM from a world of its own, where the page's scripts have replaced nothing.
func (t *tab) snapshot(frame cdp.FrameID) (string, error) {
	world, err := chromedp.Call(t.ctx, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: frame, WorldName: "snapshot"})
	if err != nil {
		return "", err
	}
	inWorld := func(p *runtime.EvaluateParams) { p.ContextID = world.ExecutionContextID }
	dom, err := chromedp.Run(t.ctx, chromedp.Evaluate[string](snapshotScript, inWorld))
	if err == nil && dom == "" {
		err = errors.New("its DOM is over the limit of 16 million characters")
	}
	return dom, err
}
