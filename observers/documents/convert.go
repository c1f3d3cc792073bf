package documents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/internal/web/markdown"
	"example.com/percolator/internal/web/pdf"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// convert returns the zero Content for a page with no text.
func convert(ctx context.Context, ix page.Index, d *page.Document) (c Content, err error) {
	if pdf.Is(d.Response.ContentType, d.Body) {
		c, err = convertPDF(ctx, ix, d.Body)
	} else if d.HasText {
		c = convertHTML(d)
	}
	if c.Text == "" {
		return Content{}, err
	}
	c.Lang, c.Fields, c.ChunkSize = d.Lang, d.Fields, defaultChunkSize
	for _, size := range d.Flags[chunkSizeFlag.Name] {
		c.ChunkSize, _ = strconv.Atoi(size) // it has been checked
	}
	for id := range c.chunks(d.Key) {
		c.Chunks = append(c.Chunks, id)
	}
	return c, nil
}

func convertHTML(d *page.Document) Content {
	converted, err := markdown.Convert(d.Key, htmldoc.MainHTML(d.Source(), d.Selectors))
	if err != nil {
		blocks, _ := htmldoc.Blocks(d.Source(), d.Selectors)
		converted = markdown.FromBlocks(blocks)
	}
	return Content{Title: d.Title, Description: d.Description, Sections: converted.Sections, Text: converted.Text, Terms: converted.Terms}
}

// convertPDF makes a section of each page.
func convertPDF(ctx context.Context, ix page.Index, body []byte) (Content, error) {
	var reader pdf.Reader
	if dir := ix.Settings().CacheDir; dir != "" {
		reader.CacheDir = filepath.Join(dir, "pdf")
	}
	file, err := reader.Read(ctx, body)
	c := Content{Title: file.Title, Description: file.Subject}
	for i, text := range file.Pages {
		if text != "" {
			c.Sections = append(c.Sections, markdown.Section{Fragment: fmt.Sprint("page=", i+1), Markdown: text})
		}
	}
	c.Text = markdown.Join(c.Sections)
	firstLine, _, _ := strings.Cut(c.Text, "\n")
	c.Title = cmp.Or(c.Title, firstLine)
	return c, err
}

func pdfText(ctx context.Context, ix page.Index, contentType string, body []byte) (string, error) {
	if !pdf.Is(contentType, body) {
		return "", nil
	}
	c, err := convertPDF(ctx, ix, body)
	return c.Text, explain(err)
}

// explain makes a file's fault no fault of the server's.
func explain(err error) error {
	if errors.Is(err, pdf.ErrUnreadable) {
		return api.Errorf(api.CodeNotFound, "'percolator cat URL' prints the file itself", "%v", err)
	}
	return err
}

// Markdown returns the main content of any page that has a stored body, indexable or not.
func Markdown(ctx context.Context, ix page.Index, url string) (text string, err error) {
	err = ix.ViewPage(ctx, url, func(s *percolator.Snapshot, key string) error {
		d := ix.Document(s, key)
		if d == nil {
			return page.NoText(key, "it is "+string(ix.Record(s, key).State)+", with no stored body")
		}
		c, err := convert(ctx, ix, d)
		if err == nil && c.Text == "" {
			return page.NoText(key, cmp.Or(d.Unreadable, "its main content, of the type "+d.Response.ContentType+", has none"))
		}
		text = markdown.Join(c.Sections)
		return explain(err)
	})
	return text, err
}
