package documents

import (
	"context"
	"io"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

var operations = []page.Operation{catMarkdown, exportDocuments, exportChunks}

var catMarkdown = page.Download[api.PageRequest]{
	Route:       "GET /v1/markdown",
	Command:     "cat URL --markdown",
	Summary:     "Print a page's main content as Markdown",
	Example:     "percolator cat --markdown https://example.com/",
	Group:       api.GroupPage,
	ContentType: "text/markdown; charset=utf-8",
	Answer: func(ctx context.Context, ix page.Index, q api.PageRequest, w io.Writer) error {
		text, err := Markdown(ctx, ix, string(q.URL))
		if err == nil {
			_, err = io.WriteString(w, text+"\n")
		}
		return err
	},
}

var exportDocuments = page.Export[Request, Document, Trailer]{
	Route:   "GET /v1/export/documents",
	Command: "export documents [--since CURSOR]",
	Summary: "Print each indexable page as Markdown, and then a cursor",
	Example: `percolator export documents > documents.jsonl
percolator export documents --since 1798891200000`,
	Answer: ExportDocuments,
}

var exportChunks = page.Export[Request, Chunk, Trailer]{
	Route:   "GET /v1/export/chunks",
	Command: "export chunks [--since CURSOR]",
	Summary: "Print the documents in pieces that follow their headings, and then a cursor",
	Help:    "Print the documents in pieces that follow their headings, and then a cursor. 'ingest --chunk-size' sets their size.",
	Example: `percolator export chunks > chunks.jsonl
percolator export chunks --since 1798891200000`,
	Answer: ExportChunks,
}
