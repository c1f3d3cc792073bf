package page

import (
	"context"
	"errors"
	"time"

	"example.com/percolator/percolator"
)

// NewProgress returns a function that counts the pages of some work, and logs them now and then if that takes long.
func NewProgress(ix Index, work string) func(pages int) {
	done, logged := 0, time.Now()
	return func(pages int) {
		done += pages
		if time.Since(logged) > 2*time.Second {
			ix.Log().Info(work, "pages", done)
			logged = time.Now()
		}
	}
}

// Repeat does a daemon's work again and again, with a pause between, until ctx is done
// or the index is closed. It logs a failure under the given message, and goes on.
func Repeat(ctx context.Context, ix Index, pause time.Duration, failed string, work func() error) {
	for ctx.Err() == nil {
		switch err := work(); {
		case ctx.Err() != nil, errors.Is(err, percolator.ErrClosed):
			return
		case err != nil:
			ix.Log().Warn(failed, "error", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
