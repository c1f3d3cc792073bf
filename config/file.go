package config

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cast"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/percolator/internal/bytesize"
	"example.com/percolator/internal/web/fetch"
)

const maxFileBytes = 4 << 20

func (c *Config) readFile() error {
	f, err := os.Open(c.File)
	if err != nil {
		return errors.Unwrap(err) // the caller names the file
	}
	defer f.Close()
	return c.read(f)
}

// read applies the contents of c.File: YAML, unless its name says TOML or JSON.
func (c *Config) read(r io.Reader) error {
	format := "yaml"
	if extension := strings.ToLower(filepath.Ext(c.File)); extension == ".toml" || extension == ".json" {
		format = extension[1:]
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if err != nil {
		return err
	}
	if len(text) > maxFileBytes {
		return fmt.Errorf("it is over the limit of %s", bytesize.Format(maxFileBytes))
	}
	v, err := parse(text, format)
	if err != nil {
		return err
	}
	settings := c.settings()
	for _, key := range slices.Sorted(slices.Values(v.AllKeys())) {
		if key == "hosts" || strings.HasPrefix(key, "hosts.") {
			c.Fetch.Hosts, err = readHosts(v.Get("hosts"))
		} else {
			err = apply(settings, "", key, v.Get(key), filepath.Dir(c.File), "hosts")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// apply sets one key to a value from a file in dir. The other key is known to the caller.
func apply(settings []setting, prefix, key string, value any, dir, other string) error {
	i := slices.IndexFunc(settings, func(s setting) bool { return s.key == key })
	if i < 0 {
		known := []string{other}
		for _, s := range settings {
			if value == nil && strings.HasPrefix(s.key, key+".") { // a section with all its lines commented out
				return nil
			}
			known = append(known, s.key)
		}
		return unknownKey(prefix, key, known)
	}
	s := settings[i]
	text, err := textOf(value, s.secret)
	if err == nil && text != "" {
		err = s.set(text)
	}
	if err != nil {
		return fmt.Errorf("%s%s: %w", prefix, key, err)
	}
	if s.path != nil && text != "" && !filepath.IsAbs(*s.path) {
		*s.path = filepath.Join(dir, *s.path)
	}
	return nil
}

// textOf writes a value as a flag would give it. An exact value must be text already, since the
// file's parser has turned 007 into 7.
func textOf(value any, exact bool) (string, error) {
	if _, isText := value.(string); exact && !isText && value != nil {
		return "", errors.New("put the value in quotes")
	}
	if items, ok := value.([]any); ok {
		texts, err := cast.ToStringSliceE(items)
		if err != nil {
			return "", errors.New("expected a list of single values")
		}
		return strings.Join(texts, ","), nil
	}
	text, err := cast.ToStringE(value)
	if err != nil {
		return "", errors.New("expected a single value")
	}
	return text, nil
}

func readHosts(value any) ([]fetch.HostOptions, error) {
	errShape := errors.New(`hosts must be a list of entries such as "- host: example.com"`)
	entries, ok := value.([]any)
	if !ok && value != nil {
		return nil, errShape
	}
	hosts := make([]fetch.HostOptions, len(entries))
	for i, entry := range entries {
		fields, ok := entry.(map[string]any)
		if !ok {
			return nil, errShape
		}
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			var err error
			if key == "headers" {
				hosts[i].Headers, err = readHeaders(hostPrefix(i)+key, fields[key])
			} else {
				err = apply(hostSettings(&hosts[i]), hostPrefix(i), key, fields[key], "", "headers")
			}
			if err != nil {
				return nil, err
			}
		}
		if hosts[i].Host == "" {
			return nil, fmt.Errorf("%shost is missing", hostPrefix(i))
		}
	}
	return hosts, nil
}

func readHeaders(key string, value any) (map[string]string, error) {
	fields, ok := value.(map[string]any)
	if !ok && value != nil {
		return nil, fmt.Errorf("%s must map names to values", key)
	}
	headers := map[string]string{}
	for name, field := range fields {
		text, err := textOf(field, true)
		if err != nil {
			return nil, fmt.Errorf("%s.%s: %w", key, name, err)
		}
		headers[name] = text
	}
	return headers, nil
}
