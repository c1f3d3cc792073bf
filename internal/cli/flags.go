package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/percolator/observers/api"
)

// textFlag keeps what was typed, since the variant that will parse it is not yet known.
type textFlag struct {
	arg   string // what its value is called
	texts []string
}

const switchArg = "bool" // for which pflag's help shows no value

func (f *textFlag) String() string { return "" }
func (f *textFlag) Type() string   { return f.arg }

func (f *textFlag) Set(text string) error {
	if _, err := strconv.ParseBool(text); err != nil && f.arg == switchArg {
		return errors.New("it must be true or false")
	}
	f.texts = append(f.texts, text)
	return nil
}

func (f *textFlag) last() string { return f.texts[len(f.texts)-1] }

// off reports whether a switch was given as false.
func (f *textFlag) off() bool {
	on, _ := strconv.ParseBool(f.last())
	return f.arg == switchArg && !on
}

func (f *textFlag) textsFor(field api.Field) []string {
	if field.Many {
		return f.texts
	}
	return []string{f.last()}
}

// givenFlags are the declared flags on a command line, by name.
type givenFlags map[string]*textFlag

func flagsGiven(cmd *cobra.Command) givenFlags {
	given := givenFlags{}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if value, ok := f.Value.(*textFlag); ok {
			given[f.Name] = value
		}
	})
	return given
}

// settingFlags leaves out the declared flags, one of which may happen to have the name of a setting.
func settingFlags(cmd *cobra.Command) *pflag.FlagSet {
	settings := pflag.NewFlagSet("", pflag.ContinueOnError)
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if _, declared := f.Value.(*textFlag); !declared {
			settings.AddFlag(f)
		}
	})
	return settings
}

// addFlags adds the flags of all the variants of a command, each once.
func addFlags(cmd *cobra.Command, variants []*variant) {
	var formats []string
	for _, v := range variants {
		for _, f := range v.flags {
			addFlag(cmd, f)
		}
		for _, name := range v.selectors {
			if _, isField := v.flag(name); !isField {
				addFlag(cmd, api.Field{Flag: name, Param: api.Param{Help: v.Summary, Switch: true}})
			}
		}
		for _, format := range v.Formats {
			if v.hasFormatFlag() && !slices.Contains(formats, string(format)) {
				formats = append(formats, string(format))
			}
		}
	}
	if formats != nil {
		addFlag(cmd, api.Field{Flag: "format", Enum: formats, Param: api.Param{Help: "how to print"}})
	}
}

func addFlag(cmd *cobra.Command, f api.Field) {
	if known := cmd.Flags().Lookup(f.Flag); known != nil {
		if (known.Value.Type() == switchArg) != f.Switch {
			panic(fmt.Sprintf("--%s of %s is declared both with and without a value", f.Flag, cmd.Name()))
		}
		return
	}
	value, help := &textFlag{arg: cmp.Or(f.Arg, "VALUE")}, phrase(f.Help)
	flag := cmd.Flags().VarPF(value, f.Flag, f.Short, help)
	switch {
	case f.Switch:
		value.arg, flag.NoOptDefVal = switchArg, "true"
	case f.Enum != nil:
		value.arg, flag.Usage = "WORD", help+": "+strings.Join(f.Enum, ", ")
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(f.Flag, cobra.FixedCompletions(f.Enum, cobra.ShellCompDirectiveNoFileComp)))
	}
}

// phrase turns a sentence into the style of a flag's help.
func phrase(sentence string) string {
	if len(sentence) > 1 && !unicode.IsUpper(rune(sentence[1])) {
		sentence = strings.ToLower(sentence[:1]) + sentence[1:]
	}
	return strings.TrimSuffix(sentence, ".")
}
