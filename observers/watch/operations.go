package watch

import (
	"context"
	"net/url"

	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

var operations = []page.Operation{
	page.Command[api.None]{Command: "watch", Summary: "Be told of changes, by webhook or Atom feed"},
	page.One[AddRequest, Added]{
		Route:   "POST /v1/watches",
		Command: "watch add URL [--webhook TARGET] [--page] [--what PARTS] [--every DURATION]",
		Summary: "Post the changes of a site or a page to a webhook",
		Help: `Post to TARGET what changes on URL's site, or with --page on that page. It prints the secret that
signs the messages, which nothing shows again.`,
		Example: `percolator watch add https://example.com/ --webhook https://chat.example.com/hooks/abc
percolator watch add https://example.com/kettle --page --what fields --every 1h --webhook https://chat.example.com/hooks/abc`,
		Answer: Add,
		Text: func(p api.Printer, a Added) {
			p.Table(func(row func(...any)) {
				row("id", a.ID)
				row("url", a.URL)
				row("secret", a.Secret)
			})
		},
	},
	page.List[api.None, Watch]{
		Route:   "GET /v1/watches",
		Command: "watch list",
		Summary: "List the watches, and how their targets are answering",
		Example: "percolator watch list",
		Class:   api.Query,
		Answer:  List,
		Text:    printWatch,
	},
	page.One[Request, Tested]{
		Route:   "POST /v1/watches/test",
		Command: "watch test ID",
		Summary: "Post a test message to a watch's target",
		Example: "percolator watch test 3f9a1c07be42",
		Answer:  Test,
		Text:    func(p api.Printer, t Tested) { p.Line("The target answered %d.", t.Status) },
	},
	page.One[Request, Watch]{
		Route:   "DELETE /v1/watches",
		Command: "watch remove ID",
		Summary: "Remove a watch, and the messages that it has not delivered",
		Example: "percolator watch remove 3f9a1c07be42",
		Answer:  Remove,
		Text:    func(p api.Printer, w Watch) { p.Line("Removed the watch on %s.", w.URL) },
	},
	atom,
	page.Command[AtomRequest]{
		Command: "watch feed [--site URL] [--page URL] [--what PARTS]",
		Summary: "Print the link to the daemon's Atom feed",
		Help:    "Print the link to the daemon's Atom feed. Its token opens that feed and nothing else.",
		Example: "percolator watch feed --site https://example.com/",
		Run:     printAtomLink,
	},
}

var atom = page.Download[AtomRequest]{
	Route:       "GET /v1/changes.atom",
	Summary:     "Get the newest changes as an Atom feed",
	ContentType: "application/atom+xml; charset=utf-8",
	ReadToken:   true,
	Answer:      Atom,
}

func printWatch(p api.Printer, w Watch) {
	subject, health := "site", "ok"
	if w.Page {
		subject = "page"
	}
	if w.Error != "" {
		health = api.Inline(w.trouble())
	} else if w.Pending > 0 {
		health = api.Count(w.Pending, "message") + " to send"
	}
	if w.Every != nil {
		health = "every " + *w.Every + "  " + health
	}
	p.Line("%s  %s %s  %s  %s  %s", w.ID, subject, w.URL, w.What, w.Target, health)
}

func printAtomLink(_ context.Context, t api.Terminal, q AtomRequest) error {
	link, err := t.Link(atom.Spec().Path())
	if err != nil {
		return err
	}
	add := func(name, value string) {
		if value != "" {
			link += "&" + name + "=" + url.QueryEscape(value)
		}
	}
	add("site", string(q.Site))
	add("page", string(q.Page))
	for _, part := range q.What {
		add("what", string(part))
	}
	if t.Format() != api.Text {
		return api.WriteJSON(t, struct {
			URL string `json:"url"`
		}{link})
	}
	t.Line("%s", link)
	return nil
}
