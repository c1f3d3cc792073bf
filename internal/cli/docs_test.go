package cli

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/percolator/observers"
)

const checkout = "../.."

var codeBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

// manual returns the text of each Markdown page by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob(checkout + "/docs/*.md") // only a malformed pattern fails
	pages := map[string]string{}
	for _, path := range append(paths, checkout+"/README.md", checkout+"/CHANGELOG.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[filepath.Clean(path)] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return pages
}

func standardRoot(t *testing.T) *cobra.Command {
	root := (&app{output: newOutput(t.Context()), features: observers.Features()}).root()
	root.SetOut(io.Discard)
	return root
}

// commandLines returns the arguments of each percolator command in a page's shell examples.
func commandLines(text string) (lines [][]string) {
	const word = `'[^']*'|"[^"]*"|[^\s'"|&;<>()#][^\s|&;<>()]*`
	command := regexp.MustCompile(`(?m)(?:^|[$|&(:] ?|xargs -n1 |-u percolator |go run \./cmd/)percolator((?: +(?:` + word + `))+)`)
	words := regexp.MustCompile(word)
	for _, block := range codeBlock.FindAllStringSubmatch(text, -1) {
		if language := block[1]; language != "sh" && language != "console" && language != "yaml" {
			continue
		}
		for _, match := range command.FindAllStringSubmatch(strings.ReplaceAll(block[2], "\\\n", " "), -1) {
			args := words.FindAllString(match[1], -1)
			for i, arg := range args {
				args[i] = strings.Trim(arg, `'"`)
			}
			lines = append(lines, args)
		}
	}
	return lines
}

func TestCommandsInTheDocsAreAccepted(t *testing.T) {
	checked := 0
	for path, text := range manual(t) {
		for _, args := range commandLines(text) {
			if args[len(args)-1] == "show" {
				args = append(args, "example.com") // as xargs would
			}
			// An empty --data is refused once the line has been accepted, and before anything is done.
			root := standardRoot(t)
			root.SetArgs(append(args, "--data="))
			if err := root.Execute(); err == nil || err.Error() != "--data is empty" {
				t.Errorf("%s: percolator %s: %v", path, strings.Join(args, " "), err)
			}
			checked++
		}
	}
	if checked < 50 {
		t.Errorf("found only %d commands", checked)
	}
}

func TestDocsNameEveryCommandAndFlag(t *testing.T) {
	pages := manual(t)
	reference := pages[filepath.Join(checkout, "docs/commands.md")] + pages[filepath.Join(checkout, "docs/index.md")]
	want := func(name string) {
		if !regexp.MustCompile(name + `[^\w-]`).MatchString(reference) {
			t.Errorf("docs/commands.md and docs/index.md lack %s", name)
		}
	}
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) { want("--" + f.Name) })
		for _, child := range cmd.Commands() {
			want("`" + strings.TrimPrefix(child.CommandPath(), "percolator "))
			if child.Name() != "completion" { // the library's own
				visit(child)
			}
		}
	}
	visit(standardRoot(t))
}

func TestLinksInTheDocsResolve(t *testing.T) {
	var (
		link        = regexp.MustCompile(`\]\(([^):#\s]*)(?:#([^)]+))?\)`)
		inlineCode  = regexp.MustCompile("`[^`\n]*`")
		heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
		punctuation = regexp.MustCompile(`[^\w -]`)
	)
	pages, anchors := manual(t), map[string]bool{}
	for path, text := range pages {
		pages[path] = codeBlock.ReplaceAllString(text, "")
		for _, title := range heading.FindAllStringSubmatch(pages[path], -1) {
			anchors[path+"#"+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")] = true
		}
	}
	for path, text := range pages {
		for _, match := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(text, ""), -1) {
			target, anchor := path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if anchor != "" && !anchors[target+"#"+anchor] {
				t.Errorf("%s: %s has no heading for #%s", path, target, anchor)
			}
		}
	}
}
