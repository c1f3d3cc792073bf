package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"example.com/percolator/internal/server"
	"example.com/percolator/observers/api"
)

// echo declares a command that adds its usage line, its format and its request to ran.
func echo[Q any](ran *[]string, usage string, formats ...api.Format) api.Command[*server.Service, Q] {
	return api.Command[*server.Service, Q]{Command: usage, Formats: formats, Run: func(_ context.Context, t api.Terminal, q Q) error {
		request, err := json.Marshal(q)
		*ran = append(*ran, fmt.Sprintf("%s: %s %s", usage, t.Format(), strings.ReplaceAll(string(request), `"`, "")))
		return err
	}}
}

func TestOperationsShareCommands(t *testing.T) {
	type (
		since struct {
			Since string `json:"since,omitzero" arg:"MOMENT"`
		}
		pageSince struct {
			api.PageRequest
			since
		}
		siteSince struct {
			since
			api.SiteRequest
		}
		name struct {
			Name string `json:"name"`
		}
		text struct {
			Text  string `json:"text,omitzero" arg:"QUERY"`
			Limit int    `json:"limit,omitzero"`
		}
		watch struct {
			api.PageRequest
			Webhook string        `json:"webhook"`
			What    []string      `json:"what,omitzero" enum:"main,links"`
			Every   time.Duration `json:"every,omitzero"`
		}
		ends struct {
			From string `json:"from,omitzero"`
			To   string `json:"to"`
		}
		extra struct {
			Values api.Values `json:"values"`
		}
	)
	var ran []string
	withParams := echo[extra](&ran, "add")
	withParams.Params = []api.Param{{Name: "noise-text", Many: true}, {Name: "render", Switch: true}}
	operations := []server.Operation{
		echo[pageSince](&ran, "diff URL [--since MOMENT]"), echo[siteSince](&ran, "diff --since MOMENT", api.Text, "sarif"),
		echo[name](&ran, "mark NAME"), echo[name](&ran, "mark --delete NAME"),
		echo[name](&ran, "search [NAME]"), echo[text](&ran, "search --text QUERY"),
		echo[watch](&ran, "watch add URL"), echo[api.None](&ran, "watch list"),
		echo[api.PageRequest](&ran, "links URL... --in"), echo[api.PageRequest](&ran, "links URL --out"),
		echo[ends](&ran, "path [FROM] TO"), withParams,
	}
	for typed, want := range map[string]string{
		"diff a.test --since 1h":             "diff URL [--since MOMENT]: text {url:https://a.test/,since:1h}",
		"diff --since 1h --site a.test":      "diff --since MOMENT: text {since:1h,site:https://a.test/}",
		"diff --since 1h --format SARIF":     "diff --since MOMENT: sarif {since:1h}",
		"diff --since 1h --format csv":       "2 --format: it must be one of text, sarif",
		"diff a.test --site a.test":          "2 --site does not go with: percolator diff URL [--since MOMENT]",
		"diff --since 1h --site=":            "2 --site: the URL is empty",
		"diff":                               "2 an argument is missing: percolator diff URL [--since MOMENT]",
		"mark x":                             "mark NAME: text {name:x}",
		"mark --delete x":                    "mark --delete NAME: text {name:x}",
		"mark --delete=false x":              "mark NAME: text {name:x}",
		"mark x y":                           "2 too many arguments: percolator mark NAME",
		"search x":                           "search [NAME]: text {name:x}",
		"search --text x --limit 3":          "search --text QUERY: text {text:x,limit:3}",
		"search --text x --limit few":        "2 --limit: it must be a whole number",
		"watch list":                         "watch list: text {}",
		"watch all":                          `2 watch takes add or list, not "all"`,
		"watch add a.test":                   "2 --webhook is missing",
		"links a.test b.test --in":           "links URL... --in: text {url:https://a.test/}; links URL... --in: text {url:https://b.test/}",
		"links a.test ftp://b --in":          `1 "ftp://b" is not a usable URL`,
		"links a.test":                       "2 give one of --in and --out",
		"links a.test --in --out":            "2 --out does not go with",
		"path b":                             "path [FROM] TO: text {to:b}",
		"path a b":                           "path [FROM] TO: text {from:a,to:b}",
		"add --noise-text a,b --noise-text=": "add: text {values:{noise-text:[a,b,]}}",
		"add --render=0":                     "add: text {values:{render:[false]}}",

		"watch add a.test --webhook x --what main,links --every 1s": "watch add URL: text {url:https://a.test/,webhook:x,what:[main,links],every:1000000000}",
		"watch add a.test --webhook x --what main,all":              "2 --what: it must be one of main, links",
	} {
		a, root := &app{started: true}, &cobra.Command{SilenceErrors: true, SilenceUsage: true}
		for _, d := range declare(operations) {
			root.AddCommand(a.declaredCommand(d))
		}
		ran = nil
		root.SetArgs(strings.Fields(typed))
		err := root.Execute()
		if exit, ok := errors.AsType[*api.Exit](err); ok {
			ran = append(ran, fmt.Sprint(exit.Status, " ", exit.Cause))
		}
		if got := strings.Join(ran, "; "); got != want && (err == nil || !strings.HasPrefix(got, want)) {
			t.Errorf("%s\n got: %s (%v)\nwant: %s", typed, got, err, want)
		}
	}
}
