package history

import (
	"crypto/sha256"
	"time"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// verify cannot know what the past was. It checks that each version's body can be
// made and has its hash, and that the log lists just the versions that there are.
func verify(c *page.Check) {
	type logged struct {
		row, key string
		offset   time.Duration
	}
	unlisted := map[logged]bool{}
	check := func(key string, v version) {
		unlisted[logged{v.logRow(), key, v.offset()}] = true
		if v.answer != 0 && v.answer != idOfResponse(page.Responses.Get(c, key)) && c.Get(answers.At(rowOf(key, uint64(v.answer)))) == nil {
			c.Differ(key, "history body of "+api.Cell(v.start), page.Absent, page.Present)
		}
	}
	for key, p := range page.Pages.Scan(c, percolator.RowPrefix(page.Table, page.KeyPrefix)) {
		if v, found := presentOf(&p); found {
			check(key, v)
		}
	}
	for row, v := range versions.Scan(c, percolator.Table(versions.Table)) {
		key, _ := splitRow(row)
		check(key, v)
		if c.Get(page.Pages.At(key)) == nil {
			c.Differ(key, "history version", page.Present, page.Absent)
		}
	}
	for row, entries := range logs.Scan(c, percolator.Table(logs.Table)) {
		for _, e := range entries.decode(c) {
			entry := logged{row, e.key, e.offset}
			if !unlisted[entry] {
				c.Differ(e.key, "history log", page.Present, page.Absent)
			}
			delete(unlisted, entry)
		}
	}
	for entry := range unlisted {
		c.Differ(entry.key, "history log", page.Absent, page.Present)
	}
	for row, a := range answers.Scan(c, percolator.Table(answers.Table)) {
		key, id := splitRow(row)
		switch _, b, err := recall(c, key, answerID(id)); {
		case err != nil:
			c.Differ(key, "history body", err.Error(), a.response.Content.String())
		case sha256.Sum256(b.sent) != a.response.Content || idOfResponse(a.response) != answerID(id):
			c.Differ(key, "history body", page.Hash(sha256.Sum256(b.sent)).String(), a.response.Content.String())
		case !a.response.Rendered.IsZero() && sha256.Sum256(b.rendered) != a.response.Rendered:
			c.Differ(key, "history rendering", page.Hash(sha256.Sum256(b.rendered)).String(), a.response.Rendered.String())
		}
	}
}
