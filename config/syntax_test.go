package config

import "testing"

func TestSyntaxErrorsNameTheCauseAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"workers: 1\nlog:\n\tlevel: warn":                  "line 3: it is indented with a tab",
		"log:\r\n  level: warn\r\n  \tformat: json":        "line 3: it is indented with a tab",
		"```yaml\nworkers: 1\n```":                         "line 1: remove the ```",
		"hosts:\n-\thost: a":                               "line 2: it is indented with a tab",
		"log: {\n\tlevel: warn}\nworkers: [":               "line 3: did not find",
		"log:\n\u00a0\u00a0level: warn":                    "line 2: it has a no-break space or the like (U+00A0)",
		"# it's\nworkers:\u00a01 # it's":                   "line 2: it has a no-break space",
		"hosts:\n- host: a\n  password: hush\u200b":        "line 3: it has a no-break space or the like (U+200B)",
		"hosts:\n- host: a\n  password: “hush”":            "line 3: it has a typographic quote",
		"---\nworkers: 1\n---\nworkers: 2":                 "line 3: a second YAML document",
		"workers: 1\n---\n# nothing\n---\nlog: {level: x}": "line 4: a second YAML document",
	} {
		write(t, "config.yaml", text)
		wantError(t, "", want)
	}
	write(t, "config.toml", "\nworkers\u00a0= 1")
	wantError(t, "", "line 2: it has a no-break space")
}

func TestOddCharactersMayBeText(t *testing.T) {
	write(t, "config.yaml", "---\n# a\u00a0note: “x”\nfetch: {\n\tuser_agent: \"Bob’s\u00a0bot\"}\n---\n")
	if c, err := Load("", nil); err != nil || c.Fetch.UserAgent != "Bob’s\u00a0bot" {
		t.Errorf("%q, %v", c.Fetch.UserAgent, err)
	}
}
