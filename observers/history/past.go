package history

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/google/uuid"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Version is what a page was from one time until its next version.
type Version struct {
	Time    time.Time  `json:"time"`
	Job     *uuid.UUID `json:"job"` // null under the schedule
	State   page.State `json:"state"`
	Status  *int       `json:"status"`
	Content *string    `json:"content"`
	What    What       `json:"what"` // differs from the version before
}

// Versions lists the versions of a page that are kept, newest first.
func Versions(ctx context.Context, ix page.Index, q api.PageRequest, emit func(Version) error) error {
	return ix.ViewPage(ctx, string(q.URL), func(s *percolator.Snapshot, key string) error {
		live := page.Responses.Get(s, key)
		contents := map[answerID]page.Hash{idOfResponse(live): live.Content}
		for _, a := range answers.Scan(s, rowsOf(answers.Table, key)) {
			contents[idOfResponse(a.response)] = a.response.Content
		}
		send := page.Emitter(s, emit)
		for _, v := range slices.Backward(versionsOf(s, key)) {
			send(Version{v.start.UTC(), page.UnlessZero(v.job), v.state, page.UnlessZero(v.status), page.Hex(contents[v.answer]), v.what})
		}
		return nil
	})
}

// versionsOf returns a page's versions, oldest first, without the spells in which it waited for an answer.
func versionsOf(r percolator.Reader, key string) (all []version) {
	for _, v := range versions.Scan(r, rowsOf(versions.Table, key)) {
		all = append(all, v)
	}
	present, _ := presentOf(new(page.Pages.Get(r, key)))
	return slices.DeleteFunc(append(all, present), func(v version) bool { return v.state == "" })
}

// AtRequest names a page and a moment.
type AtRequest struct {
	api.PageRequest
	At Moment `json:"at" arg:"MOMENT" doc:"The page as it was at a time, a date, a duration ago, the end of a job or a mark."`
}

// Record is the part of a [page.Record] that the page's own answer decides. What other pages decide has no history.
type Record struct {
	URL         string            `json:"url"`
	State       page.State        `json:"state"`
	Reason      string            `json:"reason"`
	Status      *int              `json:"status"`
	Title       string            `json:"title"`
	Content     *string           `json:"content"`
	Text        *string           `json:"text"`
	Simhash     *string           `json:"simhash"`
	Outlinks    int               `json:"outlinks"`
	ChangedAt   time.Time         `json:"changed_at"`
	Description string            `json:"description"`
	H1          string            `json:"h1"`
	Canonical   *string           `json:"canonical"`
	Indexable   bool              `json:"indexable"`
	Lang        string            `json:"lang"`
	Hreflang    map[string]string `json:"hreflang"`
	ContentType *string           `json:"content_type"`
	Bytes       *int              `json:"bytes"`
	Words       *int              `json:"words"`
	Fields      map[string]string `json:"fields"`
}

func viewAt(ctx context.Context, ix page.Index, q AtRequest, query func(s *percolator.Snapshot, key string, v version) error) error {
	return ix.ViewPage(ctx, string(q.URL), func(s *percolator.Snapshot, key string) error {
		t, err := q.At.Resolve(s, ix)
		if err != nil {
			return err
		}
		v := versionAt(s, key, t)
		if v.state == "" {
			return api.Errorf(api.CodeNotFound, "'percolator history URL' lists its versions", "%s had not been crawled at %s", key, api.Cell(t))
		}
		return query(s, key, v)
	})
}

// RecordAt returns a page as it was, read by its site's present flags.
func RecordAt(ctx context.Context, ix page.Index, q AtRequest) (record Record, err error) {
	err = viewAt(ctx, ix, q, func(s *percolator.Snapshot, key string, v version) error {
		then, err := read(s, ix, key, v, nil, false)
		p := page.Page{Node: key, State: v.state, Reason: v.reason, Status: v.status, Summary: then.summary}
		r := page.NewRecord(&p, page.Visit{})
		record = Record{
			r.URL, r.State, r.Reason, r.Status, r.Title, r.Content, r.Text, r.Simhash, r.Outlinks, v.start.UTC(),
			r.Description, r.H1, r.Canonical, r.Indexable, r.Lang, r.Hreflang, r.ContentType, r.Bytes, r.Words, r.Fields,
		}
		return err
	})
	return record, err
}

// BodyRequest asks for an earlier body.
type BodyRequest struct {
	AtRequest
	Text bool `json:"text,omitzero" doc:"The visible text in place of the body."`
}

// BodyAt writes the body that a page had.
func BodyAt(ctx context.Context, ix page.Index, q BodyRequest, w io.Writer) error {
	var body []byte
	err := viewAt(ctx, ix, q.AtRequest, func(s *percolator.Snapshot, key string, v version) error {
		if v.answer == 0 {
			return api.Errorf(api.CodeNotFound, "'percolator history URL' lists its versions", "%s had no body then: its state was %s", key, v.state)
		}
		response, b, err := recall(s, key, v.answer)
		body = b.sent
		if q.Text && err == nil {
			body, err = ix.TextOf(ctx, key, response.ShownType(), b.shown(response))
		}
		return err
	})
	if err == nil {
		_, err = w.Write(body)
	}
	return err
}
