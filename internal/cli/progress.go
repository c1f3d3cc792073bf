package cli

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"example.com/percolator/internal/server"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

// showProgress draws a bar on a terminal until stop is called. The bar is of
// the pages found so far that are no longer pending, in the whole index.
func (a *app) showProgress(ctx context.Context) (stop func()) {
	if !animated() {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	display := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
	bar := display.AddBar(0,
		mpb.PrependDecorators(decor.Spinner(nil, decor.WCSyncSpaceR), decor.CountersNoUnit("%d of %d pages")),
		mpb.AppendDecorators(decor.Elapsed(decor.ET_STYLE_GO)))
	var polling sync.WaitGroup
	polling.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(150 * time.Millisecond):
			}
			// The wait beside this one reports any error that lasts.
			if pages, err := server.Progress.Call(ctx, a, api.None{}); err == nil {
				done := pages[page.OK] + pages[page.Redirect] + pages[page.Broken] + pages[page.Unverified] + pages[page.Blocked]
				bar.SetTotal(int64(done+pages[page.Pending]), false)
				bar.SetCurrent(int64(done))
			}
		}
	})
	return func() {
		cancel()
		polling.Wait()
		bar.Abort(true)
		display.Wait()
	}
}
