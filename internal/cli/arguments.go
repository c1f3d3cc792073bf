package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/percolator/internal/server"
)

const many = -1

// arguments accepts from least to most arguments.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usage("an argument is missing: percolator %s", cmd.Use)
		case most != many && len(args) > most:
			return usage("too many arguments: percolator %s", cmd.Use)
		}
		return nil
	}
}

func parseKeys(typed ...string) ([]server.Key, error) {
	keys := make([]server.Key, len(typed))
	for i, url := range typed {
		if err := keys[i].UnmarshalText([]byte(url)); err != nil {
			return nil, &exit{statusFailed, err, "give an http or https URL, such as https://example.com/"}
		}
	}
	return keys, nil
}

// withKeys is an action whose arguments are URLs.
func withKeys(action func(context.Context, []server.Key) error) func(context.Context, []string) error {
	return func(ctx context.Context, args []string) error {
		keys, err := parseKeys(args...)
		if err != nil {
			return err
		}
		return action(ctx, keys)
	}
}

// keyFlag is a flag that takes a URL.
type keyFlag struct{ key *server.Key }

func (f keyFlag) String() string         { return string(*f.key) }
func (f keyFlag) Type() string           { return "URL" }
func (f keyFlag) Set(typed string) error { return f.key.UnmarshalText([]byte(typed)) }

func siteFlag(cmd *cobra.Command, site *server.Key) {
	cmd.Flags().Var(keyFlag{site}, "site", "only the site that has this URL")
}

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value *T
	words []string
}

func (c choice[T]) String() string { return string(*c.value) }
func (c choice[T]) Type() string   { return "WORD" }

func (c choice[T]) Set(word string) error {
	if word = strings.ToLower(word); !slices.Contains(c.words, word) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.words, ", "))
	}
	*c.value = T(word)
	return nil
}

func choiceFlag[T ~string](cmd *cobra.Command, value *T, name, help string, choices ...T) {
	c := choice[T]{value: value}
	for _, word := range choices {
		c.words = append(c.words, string(word))
	}
	cmd.Flags().Var(c, name, help+": "+strings.Join(c.words, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.words, cobra.ShellCompDirectiveNoFileComp)))
}

// given returns value if the flag was on the command line, and otherwise nil.
func given[T any](cmd *cobra.Command, name string, value *T) *T {
	if !cmd.Flags().Changed(name) {
		return nil
	}
	return value
}
