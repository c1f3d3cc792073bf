package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"

	"example.com/percolator/observers/documents"
	"example.com/percolator/observers/search"
)

// documents times the exports and the search index, whole and after one edit.
func (b *bench) documents() {
	m := pick(b, python, postgres)
	folder, data := b.empty("edited"), b.path("data")
	execute(exec.Command("cp", "-r", b.folder(m), folder))
	seed := b.serve(folder)
	run := func(args ...string) cost { return b.output(io.Discard, data, args...) }

	converted := b.costs(func() cost {
		b.job(b.empty("data"), "ingest", seed)
		return run("export", "documents")
	})[0]
	report(m.name+": the first `export documents`", converted.String(), "")
	report(m.name+": `export chunks`", b.costs(func() cost { return run("export", "chunks") })[0].String(), "")
	indexed := b.costs(func() cost {
		check(os.RemoveAll(filepath.Join(data, "cache")))
		return run("search", "--text", "table")
	})[0]
	_, size := files(filepath.Join(data, "cache"), "*.zap")
	report(m.name+": building the search index", fmt.Sprintf("%s, %d MiB on disk", indexed, size>>20), "")
	report(m.name+": `search --text`", b.costs(func() cost { return run("search", "--text", "read a file") })[0].String(), "")

	d := b.daemon(data)
	defer d.stop()
	key, _ := strings.CutSuffix(seed, "index.html")
	name := pick(b, "library/json.html", "sql-select.html")
	original := string(must(os.ReadFile(filepath.Join(folder, name))))
	var found, exported []time.Duration
	for i := range pick(b, 21, 3) {
		var end documents.Trailer
		lines := bytes.Split(bytes.TrimSpace(d.call(http.MethodGet, "/v1/export/documents", nil)), []byte("\n"))
		check(json.Unmarshal(lines[len(lines)-1], &end))
		word := strings.Repeat("z", i+5)
		check(os.WriteFile(filepath.Join(folder, name), []byte(strings.Replace(original, "</h2>", "</h2><p>"+word+"</p>", 1)), 0o644))
		began := time.Now()
		d.refresh(key + name)
		expect(slices.Equal(d.search(word), []string{key + name}), "the edit was not found")
		found, began = append(found, time.Since(began)), time.Now()
		changes := d.call(http.MethodGet, fmt.Sprint("/v1/export/chunks?since=", end.Cursor), nil)
		exported = append(exported, time.Since(began))
		expect(bytes.Contains(changes, []byte(word)), "the edit was not exported")
	}
	edit, afresh := percentile(found, 0.5), converted.wall+indexed.wall
	compare(m.name+": an edit until `search --text` finds it", text(duration(edit)), "converting and indexing afresh", text(duration(afresh)), afresh.Seconds()/edit.Seconds(), 100)
	report(m.name+": `export chunks --since` after that edit", duration(percentile(exported, 0.5)), "")
}

func (b *bench) output(to io.Writer, data string, args ...string) cost {
	cmd := b.command(data, args...)
	cmd.Stdout = to
	return execute(cmd)
}

func (d daemon) search(query string) (keys []string) {
	for line := range bytes.Lines(d.call(http.MethodGet, "/v1/search/text?text="+url.QueryEscape(query), nil)) {
		var m search.Match
		check(json.Unmarshal(line, &m))
		keys = append(keys, m.URL)
	}
	return keys
}

// pdf times reading R's introduction, with PDFium's machine code cached and not.
func (b *bench) pdf() {
	seed := strings.TrimSuffix(b.serve(b.folder(manual{pkg: "r-doc-pdf", root: "r-doc-pdf/manual"})), "index.html") + "R-intro.pdf"
	data := b.empty("data")
	b.job(data, "ingest", seed)
	read := func() cost { return b.output(io.Discard, data, "cat", "--markdown", seed) }
	report("The text of a PDF of 113 pages, the first in a data directory", once(read).String(), "")
	report("The same later", b.costs(read)[0].String(), "")
}

// relevance asks each manual the entries of its own index, which is kept out of the crawl.
func (b *bench) relevance() {
	indexes := []struct {
		manual
		file, exclude string
	}{
		{python, "genindex-all.html", "genindex|py-modindex"},
		{postgres, "bookindex.html", "bookindex"},
		{sqlite, "keyword_index.html", "keyword_index|crossref"},
	}
	for _, index := range pick(b, indexes, indexes[1:2]) {
		seed, data := b.serve(b.folder(index.manual)), b.empty("data")
		b.job(data, "ingest", seed, "--exclude", index.exclude)
		var export bytes.Buffer
		b.output(&export, data, "export", "documents")
		database, crawled := b.fts5(export.Bytes())
		wanted := indexEntries(filepath.Join(b.folder(index.manual), index.file), strings.TrimSuffix(seed, "index.html"), crawled)
		queries := slices.Sorted(maps.Keys(wanted))
		queries = everyNth(queries, len(queries)/1000+1)

		d := b.daemon(data)
		var ours [][]string
		for _, query := range queries {
			ours = append(ours, d.search(query))
		}
		d.stop()
		score := func(results [][]string) (mean float64) {
			for i, keys := range results {
				if rank := slices.IndexFunc(keys, func(key string) bool { return wanted[queries[i]][key] }); rank >= 0 {
					mean += 1 / float64(rank+1) / float64(len(queries))
				}
			}
			return mean
		}
		theirs := max(score(askFTS5(database, queries, " AND ")), score(askFTS5(database, queries, " OR ")))
		work := fmt.Sprintf("%s: mean reciprocal rank of %d queries", index.name, len(queries))
		compare(work, text(fmt.Sprintf("%.3f", score(ours))), "SQLite FTS5", text(fmt.Sprintf("%.3f", theirs)), score(ours)/theirs, 1)
	}
}

func everyNth(all []string, n int) (some []string) {
	for i := 0; i < len(all); i += n {
		some = append(some, all[i])
	}
	return some
}

var (
	queryWord    = regexp.MustCompile(`[\pL\pN_]*[\pL\pN][\pL\pN_]*`)
	linkTarget   = regexp.MustCompile(`\]\(http[^)]*\)`)
	headingLines = regexp.MustCompile(`(?m)^#{1,6} .*`)
)

// indexEntries returns, for the text of each outermost entry, the crawled pages that it or its subentries name.
func indexEntries(file, base string, crawled map[string]bool) map[string]map[string]bool {
	wanted := map[string]map[string]bool{}
	var visit func(*html.Node)
	visit = func(entry *html.Node) {
		if entry.Data != "li" && entry.Data != "dt" {
			for child := range entry.ChildNodes() {
				if child.Data != "dd" {
					visit(child)
				}
			}
			return
		}
		query, pages := "", map[string]bool{}
		for n := range entry.Descendants() {
			if n.Type == html.TextNode && query == "" {
				query = strings.Trim(n.Data, " ,\n")
			}
			for _, attribute := range n.Attr {
				if path, _, _ := strings.Cut(attribute.Val, "#"); attribute.Key == "href" && crawled[base+path] {
					pages[base+path] = true
				}
			}
		}
		if len(pages) > 0 && queryWord.MatchString(query) {
			maps.Copy(pages, wanted[query])
			wanted[query] = pages
		}
	}
	visit(must(html.Parse(bytes.NewReader(must(os.ReadFile(file))))))
	return wanted
}

func quoteSQL(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

func runSQL(database, script string) string {
	var out strings.Builder
	cmd := exec.Command("sqlite3", "-bail", database)
	cmd.Stdin, cmd.Stdout = strings.NewReader(script), &out
	execute(cmd)
	return out.String()
}

// fts5 gives SQLite the same documents, and returns its database and their keys.
func (b *bench) fts5(export []byte) (database string, keys map[string]bool) {
	var script strings.Builder
	script.WriteString("CREATE VIRTUAL TABLE pages USING fts5(url UNINDEXED, title, headings, body, tokenize='porter unicode61'); BEGIN;\n")
	keys = map[string]bool{}
	for line := range bytes.Lines(export) {
		var d documents.Document
		check(json.Unmarshal(line, &d))
		if d.URL == "" {
			continue
		}
		keys[d.URL] = true
		body := linkTarget.ReplaceAllString(d.Markdown, "]")
		headings := strings.Join(headingLines.FindAllString(body, -1), "\n")
		fmt.Fprintf(&script, "INSERT INTO pages VALUES (%s, %s, %s, %s);\n", quoteSQL(d.URL), quoteSQL(*d.Title), quoteSQL(headings), quoteSQL(body))
	}
	database = b.empty("fts5.db")
	runSQL(database, script.String()+"COMMIT;")
	return database, keys
}

func askFTS5(database string, queries []string, operator string) (results [][]string) {
	var script strings.Builder
	for _, query := range queries {
		match := `"` + strings.Join(queryWord.FindAllString(query, -1), `"`+operator+`"`) + `"`
		fmt.Fprintf(&script, "SELECT group_concat(url, ' ') FROM (SELECT url FROM pages WHERE pages MATCH %s ORDER BY bm25(pages, 0, 10, 5, 1) LIMIT 10);\n", quoteSQL(match))
	}
	for line := range strings.Lines(runSQL(database, script.String())) {
		results = append(results, strings.Fields(line))
	}
	expect(len(results) == len(queries), "SQLite answered %d of %d queries", len(results), len(queries))
	return results
}
