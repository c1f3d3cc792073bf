//go:build !race

// Compiling PDFium takes seconds even without the race detector.

package documents_test

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"strings"
	"testing"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers/documents"
	. "example.com/percolator/observers/internal/indextest"
)

// pdfOf returns a PDF with a page for each content stream.
func pdfOf(trailer string, contents ...string) testsite.Page {
	objects := []string{"<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"}
	kids := ""
	for _, content := range contents {
		var packed bytes.Buffer
		w, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
		_, _ = w.Write([]byte(content))
		_ = w.Close()
		objects = append(objects, fmt.Sprintf("<</Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream", packed.Len(), &packed))
		objects = append(objects, fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>", len(objects)))
		kids += fmt.Sprint(len(objects), " 0 R ")
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(contents), kids)
	file, table := "%PDF-1.4\n", fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	file += fmt.Sprintf("%strailer\n<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF\n", table, len(objects)+1, trailer, len(file))
	return testsite.Page{Raw: file, Type: "application/pdf"}
}

func shown(text string) string { return "BT /F 12 Tf 50 700 Td (" + text + ") Tj ET" }

func TestPDFs(t *testing.T) {
	site, r := Start(t)
	password := strings.Repeat("ab", 32)
	site.Set("/", testsite.Page{Raw: `<nav><a href=/good></a><a href=/scan></a><a href=/damaged></a><a href=/encrypted></a></nav>`})
	site.Set("/good", pdfOf("", shown("First page"), "", shown("Third page")))
	site.Set("/scan", pdfOf("", ""))
	site.Set("/damaged", testsite.Page{Raw: "%PDF-1.4 and no more", Type: "application/pdf"})
	site.Set("/encrypted", pdfOf(fmt.Sprintf("/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%s>/U<%[1]s>>>", password), shown("secret")))
	r.Ingest(site.URL)

	text, err := r.Index.Body(r.Ctx, site.URL+"/good", true)
	r.Must(err)
	Equal(t, "text", string(text), "First page\n\nThird page")
	for path, reason := range map[string]string{"/scan": "has no text", "/damaged": "it is damaged", "/encrypted": "it is encrypted"} {
		_, err := documents.Markdown(r.Ctx, r.Index, site.URL+path)
		wantError(t, err, reason)
	}
	chunks, _ := exportChunks(r, 0)
	WantLines(t, site, chunks, chunkLine, `/good#page=1 [] "First page"`, `/good#page=3 [] "Third page"`)
}
