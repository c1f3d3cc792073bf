package cli

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"example.com/percolator/observers/api"
)

// variant is one of the operations that share a command, with its usage line parsed.
type variant struct {
	api.Spec
	name      []string // the command, and any subcommand
	arguments []argument
	flags     []api.Field
	selectors []string // the flags that choose it
}

type argument struct {
	api.Field
	optional, repeated bool
}

// parseUsage panics if the line does not fit the request, since only a programmer can mend that.
func parseUsage(spec api.Spec) *variant {
	v := &variant{Spec: spec, flags: slices.Clone(spec.Request.Fields)}
	words := strings.Fields(spec.Command)
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case strings.HasPrefix(word, "[-"):
			for !strings.Contains(words[i], "]") {
				i++
			}
		case strings.HasPrefix(word, "--"):
			v.selectors = append(v.selectors, word[2:])
			if f, ok := v.flag(word[2:]); ok && !f.Switch {
				i++ // what its value is called
			}
		case unicode.IsLower(rune(word[0])):
			v.name = append(v.name, word)
		default:
			at := slices.IndexFunc(v.flags, func(f api.Field) bool { return f.Arg == strings.Trim(word, "[].") })
			if at < 0 {
				panic(fmt.Sprintf("the request of %q has no field for %s", spec.Command, word))
			}
			v.arguments = append(v.arguments, argument{v.flags[at], word[0] == '[', strings.Contains(word, "...")})
			v.flags = slices.Delete(v.flags, at, at+1)
		}
	}
	v.flags = slices.DeleteFunc(v.flags, func(f api.Field) bool { return f.Flag == "-" })
	return v
}

func (v *variant) flag(name string) (api.Field, bool) {
	at := slices.IndexFunc(v.flags, func(f api.Field) bool { return f.Flag == name })
	if at < 0 {
		return api.Field{}, false
	}
	return v.flags[at], true
}

// hasFormatFlag reports whether there is more to choose than --json does.
func (v *variant) hasFormatFlag() bool {
	return v.Formats != nil && !slices.Equal(v.Formats, []api.Format{api.Text, api.JSONLines})
}

func (v *variant) takes(flag string) bool {
	_, isField := v.flag(flag)
	return isField || slices.Contains(v.selectors, flag) || flag == "format" && v.Formats != nil
}

// fit returns why the flags and so many arguments are not for this variant.
func (v *variant) fit(given givenFlags, arguments int) error {
	for _, flag := range slices.Sorted(maps.Keys(given)) {
		if !v.takes(flag) && !given[flag].off() {
			return api.Usage("--%s does not go with: percolator %s", flag, v.Command)
		}
	}
	switch {
	case arguments < v.leastArguments():
		return api.Usage("an argument is missing: percolator %s", v.Command)
	case arguments > len(v.arguments) && !slices.ContainsFunc(v.arguments, func(a argument) bool { return a.repeated }):
		return api.Usage("too many arguments: percolator %s", v.Command)
	}
	return nil
}

func (v *variant) leastArguments() (n int) {
	for _, a := range v.arguments {
		if !a.optional {
			n++
		}
	}
	return n
}

// choose returns the variant that fits, preferring the one that more flags select.
func choose(variants []*variant, given givenFlags, arguments int) (*variant, error) {
	selected := slices.DeleteFunc(slices.Clone(variants), func(v *variant) bool {
		return slices.ContainsFunc(v.selectors, func(flag string) bool { return given[flag] == nil || given[flag].off() })
	})
	slices.SortStableFunc(selected, func(a, b *variant) int { return len(b.selectors) - len(a.selectors) })
	for _, v := range selected {
		if v.fit(given, arguments) == nil {
			return v, nil
		}
	}
	if len(selected) > 0 {
		return nil, selected[0].fit(given, arguments)
	}
	var choices []string
	for _, v := range variants {
		choices = append(choices, "--"+strings.Join(v.selectors, " --"))
	}
	return nil, api.Usage("give one of %s", series(choices, "and"))
}

// series writes "a, b and c".
func series(words []string, conjunction string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " " + conjunction + " " + words[last]
}

// requests makes a request of what was typed, or one for each value of a repeated argument whose field holds only one.
func (v *variant) requests(given givenFlags, args []string) ([]any, error) {
	request := reflect.New(v.Request.Type)
	for _, f := range v.flags {
		if value := given[f.Flag]; value != nil {
			if err := f.Set(request.Interface(), value.textsFor(f)...); err != nil {
				return nil, api.Usage("--%s: %w", f.Flag, err)
			}
		}
		if f.Missing(request.Interface()) {
			return nil, api.Usage("--%s is missing", f.Flag)
		}
	}
	spare := len(args) - v.leastArguments()
	for _, a := range v.arguments {
		switch {
		case len(args) == 0 || a.optional && spare == 0:
		case a.repeated && !a.Many:
			return a.setEach(request, args)
		case a.repeated:
			return []any{request.Interface()}, a.set(request, args...)
		default:
			if err := a.set(request, args[0]); err != nil {
				return nil, err
			}
			args = args[1:]
			if a.optional {
				spare--
			}
		}
	}
	return []any{request.Interface()}, nil
}

func (a argument) setEach(common reflect.Value, texts []string) (requests []any, err error) {
	for _, text := range texts {
		request := reflect.New(common.Type().Elem())
		request.Elem().Set(common.Elem())
		if err := a.set(request, text); err != nil {
			return nil, err
		}
		requests = append(requests, request.Interface())
	}
	return requests, nil
}

func (a argument) set(request reflect.Value, texts ...string) error {
	switch err := a.Set(request.Interface(), texts...); {
	case err == nil:
		return nil
	case a.Type == reflect.TypeFor[api.URL]():
		return failed("give an http or https URL, such as https://example.com/", "%w", err)
	default:
		return api.Usage("%s: %w", a.Arg, err)
	}
}
