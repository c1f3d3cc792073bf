package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const variablePrefix = "PERCOLATOR_"

// Load returns the settings in force. With no file it takes the one in PERCOLATOR_CONFIG, or else
// config.yaml (or .yml, .toml, .json) in the data directory, if that exists.
//
// A flag sets the key of its name, with dashes for dots and underscores: --log-level sets log.level.
// Other flags are passed over, and flags may be nil.
func Load(file string, flags *pflag.FlagSet) (Config, error) {
	// Flags and variables say where the file is, and then have to beat it.
	c := Default()
	if err := c.override(flags); err != nil {
		return Config{}, err
	}
	c.File = cmp.Or(file, os.Getenv(variablePrefix+"CONFIG"), findFile(c.Data))
	if c.File != "" {
		if err := c.readFile(); err != nil {
			return Config{}, fmt.Errorf("settings file %s: %w", c.File, err)
		}
		if err := c.override(flags); err != nil {
			return Config{}, err
		}
	}
	if err := c.validate(); err != nil {
		return Config{}, fmt.Errorf("settings: %w", err)
	}
	return c, nil
}

func findFile(dir string) string {
	for _, name := range []string{"config.yaml", "config.yml", "config.toml", "config.json"} {
		file := filepath.Join(dir, name)
		if _, err := os.Stat(file); err == nil && dir != "" {
			return file
		}
	}
	return ""
}

// override applies the variables and flags.
func (c *Config) override(flags *pflag.FlagSet) error {
	variables := []string{variablePrefix + "CONFIG"}
	for _, s := range c.settings() {
		source := variablePrefix + strings.ToUpper(strings.ReplaceAll(s.key, ".", "_"))
		variables = append(variables, source)
		text := os.Getenv(source)
		if name := strings.NewReplacer(".", "-", "_", "-").Replace(s.key); flags != nil && flags.Changed(name) {
			source, text = "--"+name, flagText(flags.Lookup(name))
		}
		if text == "" {
			continue
		}
		if err := s.set(text); err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
	}
	return checkVariables(variables)
}

func flagText(flag *pflag.Flag) string {
	if items, ok := flag.Value.(pflag.SliceValue); ok {
		return strings.Join(items.GetSlice(), ",")
	}
	return flag.Value.String()
}

// checkVariables refuses a variable that is a slip away from a known one. Others may belong to
// someone else: Kubernetes, for one, makes PERCOLATOR_PORT for a service of that name.
func checkVariables(known []string) error {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(name, variablePrefix) || slices.Contains(known, name) {
			continue
		}
		if meant, distance := nearest(name, known); distance <= 2 && distance <= len(name[len(variablePrefix):])/3 {
			return fmt.Errorf("unknown variable %s; did you mean %s?", name, meant)
		}
	}
	return nil
}
