// Package ui is the web page, built into the binary.
//
// It is plain ES modules with no build step: static/main.js routes to the files
// in static/views, which read the /v1 API. Every element is made by static/dom.js,
// which has no way to parse markup.
package ui

import (
	"embed"
	"io/fs"
	"net/http"
)

//go:embed static
var files embed.FS

// Handler serves the page and its assets. They hold no data, so they need no token.
func Handler() http.Handler {
	static, err := fs.Sub(files, "static")
	if err != nil {
		panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(static))
	return mux
}

// HasReportView reports whether the page has more than a plain table for a report.
func HasReportView(name string) bool {
	_, err := fs.Stat(files, "static/views/reports/"+name+".js")
	return err == nil
}
