// Package pdf reads the text of PDF files with PDFium, the library in Chromium.
//
// PDFium runs as WebAssembly, in an instance of its own for each file. It sees no
// file system, its memory is capped, and it can be stopped, so no file can harm the process.
package pdf

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/klippa-app/go-pdfium"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// Limits on one file.
const (
	maxTime   = 2 * time.Minute
	maxStep   = 15 * time.Second // to open it, or for one page
	maxMemory = 256 << 20
	maxText   = 32 << 20
	maxPages  = 10_000
)

const (
	wasmPageBytes = 64 << 10
	maxInstances  = 2
)

// ErrUnreadable means that the fault is the file's, so that trying again will not help.
var ErrUnreadable = errors.New("the PDF cannot be read")

// Is reports whether a body is a PDF, or is meant to be one.
func Is(contentType string, body []byte) bool {
	return strings.HasPrefix(contentType, "application/pdf") || bytes.HasPrefix(body, []byte("%PDF-"))
}

// File is the text of a PDF.
type File struct {
	Title, Subject string
	Pages          []string
}

// Reader reads PDFs. The zero value is ready to use.
type Reader struct {
	// CacheDir, if set, keeps PDFium's machine code, which takes seconds to make, for later processes.
	CacheDir string
}

// engine is made for the first file, and lasts as long as the process.
var engine struct {
	sync.Mutex
	pool pdfium.Pool
}

func (r Reader) pool() (_ pdfium.Pool, err error) {
	engine.Lock()
	defer engine.Unlock()
	if engine.pool != nil {
		return engine.pool, nil
	}
	runtime := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(maxMemory / wasmPageBytes).WithCloseOnContextDone(true)
	if r.CacheDir != "" {
		cache, err := wazero.NewCompilationCacheWithDir(r.CacheDir)
		if err != nil {
			return nil, err
		}
		runtime = runtime.WithCompilationCache(cache)
	}
	engine.pool, err = webassembly.Init(webassembly.Config{
		MaxTotal: maxInstances, RuntimeConfig: runtime, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
	})
	return engine.pool, err
}

// Read returns a PDF's text. An error that is not an [ErrUnreadable] says nothing about the file.
func (r Reader) Read(ctx context.Context, body []byte) (File, error) {
	pool, err := r.pool()
	if err != nil {
		return File{}, fmt.Errorf("start PDFium, with its cache in %q: %w", r.CacheDir, err)
	}
	instance, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return File{}, fmt.Errorf("start PDFium: %w", err)
	}
	limited, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	stuck := time.AfterFunc(maxStep, cancel)
	defer stuck.Stop()
	spare := context.AfterFunc(limited, func() { _ = instance.Kill() })
	file, err := read(instance, body, func() { stuck.Reset(maxStep) })
	if spare() {
		_ = instance.Close() // its memory goes whatever state it is in
	}
	switch {
	case err == nil:
		return file, nil
	case ctx.Err() != nil:
		return File{}, ctx.Err()
	case limited.Err() != nil:
		return File{}, fmt.Errorf("%w: it takes more than %v for a page, or %v in all", ErrUnreadable, maxStep, maxTime)
	case errors.Is(err, ErrUnreadable):
		return File{}, err
	case errors.Is(err, pdfiumerrors.ErrPassword), errors.Is(err, pdfiumerrors.ErrSecurity):
		return File{}, fmt.Errorf("%w: it is encrypted", ErrUnreadable)
	case errors.Is(err, pdfiumerrors.ErrFormat):
		return File{}, fmt.Errorf("%w: it is damaged", ErrUnreadable)
	}
	return File{}, fmt.Errorf("%w: it is damaged, or needs more than %d MiB", ErrUnreadable, maxMemory>>20)
}

func read(instance pdfium.Pdfium, body []byte, step func()) (file File, err error) {
	opened, err := instance.OpenDocument(&requests.OpenDocument{File: &body})
	if err != nil {
		return file, err
	}
	count, err := instance.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return file, err
	}
	if count.PageCount > maxPages {
		return file, fmt.Errorf("%w: it has more than %d pages", ErrUnreadable, maxPages)
	}
	for tag, value := range map[string]*string{"Title": &file.Title, "Subject": &file.Subject} {
		if meta, err := instance.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: opened.Document, Tag: tag}); err == nil {
			*value = strings.Join(strings.Fields(clean(meta.Value)), " ")
		}
	}
	size := 0
	for i := range count.PageCount {
		step()
		page, err := instance.GetPageText(&requests.GetPageText{Page: requests.Page{ByIndex: &requests.PageByIndex{Document: opened.Document, Index: i}}})
		if err != nil {
			return file, err
		}
		size += len(page.Text)
		if size > maxText {
			return file, fmt.Errorf("%w: it has more than %d MiB of text", ErrUnreadable, maxText>>20)
		}
		file.Pages = append(file.Pages, clean(page.Text))
	}
	return file, nil
}

// clean drops control characters. PDFium puts one for the hyphen of a word that is broken over two lines.
func clean(text string) string {
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if r == '\uFFFE' || unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text))
}
