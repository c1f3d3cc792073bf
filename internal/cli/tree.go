package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/percolator/internal/server"
	"example.com/percolator/observers/api"
)

// declared is a command that operations declare, with its subcommands.
type declared struct {
	name     string
	heading  *variant // its help, if a declaration gives only that
	variants []*variant
	children []*declared
}

// declare gathers operations by the command that they name, in order of first mention.
func declare(operations []server.Operation) []*declared {
	root := &declared{}
	for _, op := range operations {
		spec := op.Spec()
		if spec.Command == "" {
			continue
		}
		v, node := parseUsage(spec), root
		for _, name := range v.name {
			node = node.child(name)
		}
		if spec.Run == nil {
			node.heading = v
		} else {
			node.variants = append(node.variants, v)
		}
	}
	return root.children
}

func (d *declared) child(name string) *declared {
	for _, child := range d.children {
		if child.name == name {
			return child
		}
	}
	d.children = append(d.children, &declared{name: name})
	return d.children[len(d.children)-1]
}

// lead returns the declaration that speaks for the command.
func (d *declared) lead() *variant {
	switch {
	case d.heading != nil:
		return d.heading
	case d.variants == nil:
		return d.children[0].lead()
	}
	return slices.MinFunc(d.variants, func(a, b *variant) int { return len(a.selectors) - len(b.selectors) })
}

func (a *app) declaredCommand(d *declared) *cobra.Command {
	lead := d.lead()
	cmd := &cobra.Command{Use: d.name, Short: lead.Summary, Args: cobra.ArbitraryArgs, ValidArgsFunction: cobra.NoFileCompletions, DisableFlagsInUseLine: true}
	var usages, names []string
	help, examples := []string{cmp.Or(lead.Help, lead.Summary)}, []string{lead.Example}
	for _, v := range d.variants {
		usages = append(usages, v.Command)
		if v != lead {
			help, examples = append(help, v.Help), append(examples, v.Example)
		}
		if slices.ContainsFunc(v.arguments, func(a argument) bool { return strings.Contains(a.Arg, "DIR") || a.Arg == "FILE" }) {
			cmd.ValidArgsFunction = completeFiles
		}
	}
	if usages != nil {
		// Cobra puts the parents' names before the first line.
		parents := len(strings.Join(d.variants[0].name, " ")) - len(d.name)
		cmd.Use = strings.Join(usages, "\n  percolator ")[parents:]
		cmd.Use = strings.Replace(cmd.Use, "\n", " \n", 1) // and takes the name up to a space
	}
	cmd.Long, cmd.Example = joinTexts(help, "\n\n"), indent(joinTexts(examples, "\n"))
	for _, child := range d.children {
		cmd.AddCommand(a.declaredCommand(child))
		names = append(names, child.name)
	}
	addFlags(cmd, d.variants)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case d.variants != nil:
			return a.runVariant(cmd, d.variants, args)
		case len(args) > 0:
			return api.Usage("%s takes %s, not %q", d.name, series(names, "or"), args[0])
		}
		return api.Usage("an argument is missing: %s %s", cmd.CommandPath(), strings.Join(names, "|"))
	}
	return cmd
}

func joinTexts(texts []string, separator string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator)
}

func indent(text string) (indented string) {
	for line := range strings.Lines(text) {
		indented += "  " + strings.TrimLeft(line, " \t")
	}
	return indented
}

func (a *app) runVariant(cmd *cobra.Command, variants []*variant, args []string) error {
	given := flagsGiven(cmd)
	v, err := choose(variants, given, len(args))
	if err != nil {
		return err
	}
	requests, err := v.requests(given, args)
	if err != nil {
		return err
	}
	if err := a.chooseFormat(v.Formats, given["format"]); err != nil {
		return err
	}
	if err := a.start(cmd, v.Temporary); err != nil {
		return err
	}
	// Going on after a failure would put the later lines beside the wrong arguments.
	for _, request := range requests {
		if err := v.Run(cmd.Context(), a, request); err != nil {
			return err
		}
	}
	return nil
}

// chooseFormat settles the format of the output. --format beats --json.
func (a *app) chooseFormat(formats []api.Format, asked *textFlag) error {
	switch {
	case asked != nil:
		a.format = api.Format(strings.ToLower(asked.last()))
		if !slices.Contains(formats, a.format) {
			return api.Usage("--format: it must be one of %s", strings.ReplaceAll(strings.Trim(fmt.Sprint(formats), "[]"), " ", ", "))
		}
	case a.json:
		a.format = api.JSONLines
	case formats != nil:
		a.format = formats[0]
	default:
		a.format = api.Text
	}
	return nil
}

// exactly accepts so many arguments, for a command that is not declared.
func exactly(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		return (&variant{Spec: api.Spec{Command: cmd.Use}, arguments: make([]argument, n)}).fit(nil, len(args))
	}
}
