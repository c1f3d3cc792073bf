package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/viper"
	"go.yaml.in/yaml/v3"
)

// parse reads text in a format that viper knows. Its errors name the cause and the line.
func parse(text []byte, format string) (*viper.Viper, error) {
	if err := checkCharacters(text); err != nil {
		return nil, err
	}
	if format == "yaml" {
		if err := checkYAML(text); err != nil {
			return nil, err
		}
	}
	v := viper.New()
	v.SetConfigType(format)
	if err := v.ReadConfig(bytes.NewReader(text)); err != nil {
		return nil, withLine(err, text)
	}
	return v, nil
}

// pasted matches, in its groups, what copying from a web page or a word processor leaves in place of
// spaces and quotes. Inside a comment or a quoted value those are only text.
var pasted = regexp.MustCompile(`(?m)(?:^|[ \t\r])#.*|(?:^|[\s:=,\[{])(?:"(?:[^"\\]|\\.)*"|'[^']*')` +
	`|([\x{a0}\x{1680}\x{2000}-\x{200b}\x{202f}\x{205f}\x{2060}\x{3000}\x{feff}])|(?:^|[:=,\[{-])[ \t]*([‘’“”„])`)

func checkCharacters(text []byte) error {
	if bytes.HasPrefix(text, []byte("```")) {
		return errors.New("line 1: remove the ``` of Markdown around the settings")
	}
	for _, match := range pasted.FindAllSubmatchIndex(text, -1) {
		if at := match[2]; at >= 0 {
			return fmt.Errorf("line %d: it has a no-break space or the like (%U); type a plain space, or put the value in quotes",
				lineAt(text, at), bytes.Runes(text[at:match[3]])[0])
		}
		if at := match[4]; at >= 0 {
			return fmt.Errorf(`line %d: it has a typographic quote (%s); type a plain one (")`, lineAt(text, at), text[at:match[5]])
		}
	}
	return nil
}

var tabIndent = regexp.MustCompile(`(?m)^[ -]*\t[ \t]*`)

func checkYAML(text []byte) error {
	err := checkDocuments(text)
	if tab := tabIndent.FindIndex(text); err != nil && tab != nil {
		spaced := tabIndent.ReplaceAllFunc(text, func(indent []byte) []byte { return bytes.ReplaceAll(indent, []byte("\t"), []byte("  ")) })
		if other := checkDocuments(spaced); other == nil || other.Error() != err.Error() {
			return fmt.Errorf("line %d: it is indented with a tab; YAML needs spaces", lineAt(text, tab[0]))
		}
	}
	return err
}

// checkDocuments refuses settings after the first document, which viper would pass over in silence.
func checkDocuments(text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for first := true; ; first = false {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !first && document.Content[0].ShortTag() != "!!null":
			return fmt.Errorf("line %d: a second YAML document begins here; remove the ---", document.Line)
		}
	}
}

// withLine adds the line to a syntax error. YAML's has it already.
func withLine(err error, text []byte) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", lineAt(text, int(syntax.Offset)), syntax)
	}
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := syntax.Position()
		return fmt.Errorf("line %d: %w", line, syntax)
	}
	return cmp.Or(errors.Unwrap(err), err)
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }
