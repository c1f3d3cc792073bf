package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"example.com/percolator/internal/web/fetch"
)

// write puts a file in a fresh data directory, and returns that directory.
func write(t *testing.T, name, text string) string {
	dir := t.TempDir()
	t.Setenv("PERCOLATOR_DATA", dir)
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

const sampleYAML = `
commit: Two-Phase
cache: 1.5 GiB
allowed_hosts: [a.test, b.test]
log:
recrawl:
  max: 1d12h
fetch.ca_file: ca.pem
hosts:
  - host: wiki.test
    rate: 0.5
    password: "007 "
    allow_private: yes
    headers: {X-Key: hush}
`

func TestFileForms(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sampleYAML)
	for _, c := range []struct{ name, text string }{
		{"config.yaml", sampleYAML},
		{"config.yml", "\ufeff" + strings.ReplaceAll(sampleYAML, "\n", "\r\n")},
		{"config.yaml", utf16},
		{"config.json", "\ufeff" + `{"commit": "two-phase", "cache": 1610612736, "allowed_hosts": "a.test, b.test",
			"recrawl": {"max": "36h"}, "fetch": {"ca_file": "ca.pem"},
			"hosts": [{"Host": "wiki.test", "rate": 0.5, "password": "007 ", "allow_private": true, "headers": {"X-Key": "hush"}}]}`},
		{"config.toml", "\ufeff" + `commit = "two-phase"
			cache = "1536MiB"
			allowed_hosts = ["a.test", "b.test"]
			recrawl.max = "1.5d"
			fetch.ca_file = "ca.pem"
			[[hosts]]
			host = "wiki.test"
			rate = 0.5
			password = "007 "
			allow_private = true
			headers = {X-Key = "hush"}`},
	} {
		dir := write(t, c.name, c.text)
		want := Default()
		want.Data, want.File, want.Fetch.CAFile = dir, filepath.Join(dir, c.name), filepath.Join(dir, "ca.pem")
		want.Commit, want.Cache, want.AllowedHosts, want.Recrawl.Max = TwoPhase, 3<<29, []string{"a.test", "b.test"}, 36*time.Hour
		want.Fetch.Hosts = []fetch.HostOptions{{
			Host: "wiki.test", Politeness: fetch.Politeness{Rate: 0.5}, Password: "007 ", AllowPrivate: true,
			Headers: map[string]string{"x-key": "hush"},
		}}
		if got, err := Load("", nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %v\n got %+v\nwant %+v", c.name, err, got, want)
		}
	}
}

func TestPrecedence(t *testing.T) {
	dir := write(t, "config.yaml", "workers: 1\nlease: 1s\nlog: {level: debug}")
	t.Setenv("PERCOLATOR_DATA", t.TempDir())
	t.Setenv("PERCOLATOR_LEASE", "2s")
	t.Setenv("PERCOLATOR_LOG_LEVEL", "warn")
	t.Setenv("PERCOLATOR_PORT", "someone else's")
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.String("data", "", "")
	flags.String("log-level", "", "")
	flags.Int("workers", 9, "")
	if err := flags.Parse([]string{"--data", dir, "--log-level=error"}); err != nil {
		t.Fatal(err)
	}
	c, err := Load("", flags)
	if err != nil || c.Workers != 1 || c.Lease != 2*time.Second || c.Log.Level != "error" {
		t.Errorf("%+v, %v", c, err)
	}
}

func wantError(t *testing.T, file, want string) {
	t.Helper()
	if _, err := Load(file, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v, want an error with %q and no secret", err, want)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"wrokers: 1":                         `unknown setting "wrokers"; did you mean "workers"?`,
		"user-agent: x":                      `did you mean "fetch.user_agent"?`,
		"log: {rate: 1}":                     `did you mean "fetch.rate"?`,
		"log: debug":                         "log is a section",
		"workers: 1.5":                       `workers: "1.5" is not a whole number`,
		"workers: {a: 1}":                    `"workers.a"`,
		"lease: 10":                          `lease: "10" is not a duration`,
		"cache: 1 ton":                       "cache:",
		"commit: fast":                       "one-step, two-phase",
		"listen: localhost":                  "listen:",
		"fetch: {rate: .nan}":                "fetch.rate:",
		"recrawl: {min: 8d}":                 "recrawl.min (8d) is longer than recrawl.max (7d)",
		"tls: {cert: c}":                     "set together",
		"a: [":                               "line 1",
		"hosts: {a.test: {rate: 1}}":         "must be a list",
		"hosts: [{rate: 1}]":                 "hosts[0].host is missing",
		"hosts: [{host: a, pasword: hush}]":  `did you mean "hosts[0].password"?`,
		"hosts: [{host: a, password: 007}]":  "hosts[0].password: put the value in quotes",
		"hosts: [{host: a}, {host: A}]":      "listed twice",
		"hosts: [{host: 'http://u:hush@a'}]": "credentials",
		`hosts: [{host: a, headers: {k: "hush\nhush"}}]`: "control character",
	} {
		write(t, "config.yaml", text)
		wantError(t, "", want)
	}
	for name, text := range map[string]string{"config.json": "{\n,}", "config.toml": "\n= 1"} {
		write(t, name, text)
		wantError(t, "", "line 2")
	}
	wantError(t, "absent.yaml", "absent.yaml: no such file")
	t.Setenv("PERCOLATOR_WORKER", "1")
	wantError(t, "", "did you mean PERCOLATOR_WORKERS?")
	t.Setenv("PERCOLATOR_WORKERS", "many")
	wantError(t, "", `PERCOLATOR_WORKERS: "many"`)
}

func TestSecretsAreRedacted(t *testing.T) {
	for uri, want := range map[string]string{
		"mongodb://u:hush@a:1,b:2/db?w=1":                 "mongodb://u:REDACTED@a:1,b:2/db?w=1",
		"mongodb://u:hu/s@h//x@a/":                        "mongodb://u:REDACTED@a/",
		"mongodb://a/?tlsCertificateKeyFilePassword=hush": "mongodb://a/?tlsCertificateKeyFilePassword=REDACTED",
		"mongodb://u@a:1/db":                              "mongodb://u@a:1/db",
		"u:hush@a":                                        "u:REDACTED@a",
	} {
		c := Config{Store: uri}
		c.Fetch.Hosts = []fetch.HostOptions{{Host: "a", Password: "hush", Headers: map[string]string{"k": "hush"}}}
		if shown := fmt.Sprint(c.Settings()); !strings.Contains(shown, "{store "+want+"}") || strings.Contains(shown, "hush") {
			t.Errorf("%s: %s", uri, shown)
		}
	}
}

func TestEverySettingIsDocumentedWithItsDefault(t *testing.T) {
	manual, err := os.ReadFile("../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range Default().Settings() {
		row := fmt.Sprintf("| `%s` |", s.Key)
		if s.Value != "" && s.Key != "data" {
			row += fmt.Sprintf(" `%s` |", s.Value)
		}
		if !strings.Contains(string(manual), row) {
			t.Errorf("docs/settings.md lacks %s", row)
		}
	}
}

// FuzzFile checks that what is accepted is shown in a form that reads back the same.
func FuzzFile(f *testing.F) {
	f.Add(sampleYAML)
	f.Add("lease: 1.5d3s\nfetch: {rate: 1e3, max_body: 1kb}")
	f.Fuzz(func(t *testing.T, text string) {
		c := Default()
		if c.read(strings.NewReader(text)) != nil || c.validate() != nil {
			return
		}
		for _, s := range c.settings() {
			if shown := s.show(); s.path == nil && s.key != "store" && (s.set(shown) != nil || s.show() != shown) {
				t.Errorf("%s: %q does not read back", s.key, shown)
			}
		}
	})
}
