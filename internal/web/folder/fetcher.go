package folder

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"sync"
	"unicode/utf8"

	"golang.org/x/sync/semaphore"

	"example.com/percolator/internal/bytesize"
	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/internal/web/urlkey"
)

// maxBytes bounds one page, and all those that are in memory together.
const maxBytes = 128 << 20

type fetcher struct {
	*Folder
	outside fetch.Fetcher
	memory  *semaphore.Weighted
	buffers sync.Pool
}

// Fetcher answers for the folder's URLs, and has outside check that the others exist. If that is nil, they are blocked.
func (f *Folder) Fetcher(outside fetch.Fetcher) fetch.Fetcher {
	return &fetcher{Folder: f, outside: outside, memory: semaphore.NewWeighted(maxBytes), buffers: sync.Pool{New: func() any { return new(bytes.Buffer) }}}
}

func (f *fetcher) Connections(key string) int {
	if f.outside != nil && urlkey.Origin(key) != urlkey.Origin(f.base) {
		return f.outside.Connections(key)
	}
	return 2 * runtime.GOMAXPROCS(0)
}

func (f *fetcher) Close() {
	if f.outside != nil {
		f.outside.Close()
	}
}

func (f *fetcher) Fetch(ctx context.Context, req fetch.Request) (fetch.Response, error) {
	if !f.Has(req.URL) {
		return f.fetchOutside(ctx, req)
	}
	file, found := f.Find(req.URL)
	etag := fmt.Sprint(file.Size, " ", file.Changed)
	switch {
	case !found:
		return fetch.Response{Outcome: fetch.Gone, Status: http.StatusNotFound, Reason: "no such file"}, nil
	case file.Refused != "":
		return fetch.Response{Outcome: fetch.Gone, Status: http.StatusNotFound, Reason: file.Refused}, nil
	case req.Probe || !file.IsPage():
		return fetch.Response{Outcome: fetch.OK, Status: http.StatusOK, TooLarge: !req.Probe}, nil // only HTML is read
	case f.URL(file.Name) != req.URL:
		return fetch.Response{Outcome: fetch.Redirect, Status: http.StatusMovedPermanently, Location: f.URL(file.Name)}, nil
	case req.ETag == etag:
		return fetch.Response{Outcome: fetch.Unchanged, Status: http.StatusNotModified, Validators: req.Validators}, nil
	case file.Size > maxBytes:
		return fetch.Response{Outcome: fetch.Failed, Reason: "the file is over the limit of " + bytesize.Format(maxBytes)}, nil
	}
	if err := f.memory.Acquire(ctx, file.Size); err != nil {
		return fetch.Response{}, err
	}
	buffer := f.buffers.Get().(*bytes.Buffer)
	r := fetch.Response{Outcome: fetch.Failed}
	if err := f.read(file, buffer); err != nil {
		r.Reason = err.Error()
	} else {
		r = fetch.Response{Outcome: fetch.OK, Status: http.StatusOK, Body: buffer.Bytes(), ContentType: mediaType(file.Name)}
		r.ETag = etag
	}
	// Static hosts declare UTF-8. Any other page is left to say what it is in.
	if r.Outcome == fetch.OK && utf8.Valid(r.Body) {
		r.ContentType += "; charset=utf-8"
	}
	r.OnRelease(sync.OnceFunc(func() {
		f.buffers.Put(buffer)
		f.memory.Release(file.Size)
	}))
	return r, nil
}

func (f *fetcher) read(file File, into *bytes.Buffer) error {
	opened, err := f.root.Open(file.Name)
	if err != nil {
		return err
	}
	defer opened.Close()
	into.Reset()
	into.Grow(int(file.Size) + bytes.MinRead)
	_, err = into.ReadFrom(io.LimitReader(opened, maxBytes))
	return err
}

// fetchOutside never takes a body, so that the rest of the folder's own host is not crawled.
func (f *fetcher) fetchOutside(ctx context.Context, req fetch.Request) (fetch.Response, error) {
	if f.outside == nil {
		return fetch.Response{Outcome: fetch.Blocked, Reason: "it is outside the folder"}, nil
	}
	wantsBody := !req.Probe
	req.Probe = true
	r, err := f.outside.Fetch(ctx, req)
	r.TooLarge = wantsBody && r.Outcome == fetch.OK
	return r, err
}
