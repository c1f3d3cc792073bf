package audit

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/api"
)

var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// annotate prints a finding as a workflow command of GitHub Actions.
func (r *Report) annotate(f Finding) error {
	level, properties, text := f.Severity, "", sentence(&f)
	if f.Status == Fixed {
		level, text = Notice, "fixed: "+text
	}
	switch {
	case f.File == "":
		text = r.place(&f) + ": " + text
	case f.Line == nil:
		properties = "file=" + escapeProperty.Replace(r.path(&f)) + ","
	default:
		properties = fmt.Sprintf("file=%s,line=%d,col=%d,", escapeProperty.Replace(r.path(&f)), *f.Line, *f.Column)
	}
	r.Line("::%s %stitle=%s::%s", level, properties, f.Rule, escapeData.Replace(text))
	return r.Err()
}

// The parts of SARIF 2.1.0 that a report uses.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		ColumnKind string        `json:"columnKind"`
		Results    []sarifResult `json:"results"`
	}
	sarifRule struct {
		ID      string    `json:"id"`
		Help    sarifText `json:"help"`
		Default struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID        string            `json:"ruleId"`
		Level         string            `json:"level"`
		Message       sarifText         `json:"message"`
		Locations     []sarifLocation   `json:"locations"`
		BaselineState string            `json:"baselineState,omitempty"`
		Fingerprints  map[string]string `json:"partialFingerprints"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				Line   *int `json:"startLine"`
				Column *int `json:"startColumn"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
)

var (
	sarifLevels = map[Severity]string{Error: "error", Warning: "warning", Notice: "note"}
	sarifStates = map[Status]string{New: "new", Fixed: "absent"}
	// In a SARIF message, brackets make a link and braces a placeholder.
	escapeSARIF = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
)

func (r *Report) printSARIF() error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	run.Tool.Driver.Name = "percolator"
	for _, rule := range r.Rules {
		described := sarifRule{ID: rule.Name, Help: sarifText{rule.Mend}}
		described.Default.Level = sarifLevels[rule.Severity]
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, described)
	}
	for _, f := range r.all {
		var at sarifLocation
		at.Physical.Artifact.URI = strictURI(f.URL)
		if f.File != "" {
			at.Physical.Artifact.URI = (&url.URL{Path: r.path(f)}).String()
		}
		at.Physical.Region.Line, at.Physical.Region.Column = f.Line, f.Column
		run.Results = append(run.Results, sarifResult{
			RuleID: f.Rule, Level: sarifLevels[f.Severity], Message: sarifText{escapeSARIF.Replace(sentence(f))}, Locations: []sarifLocation{at},
			BaselineState: sarifStates[f.Status],
			Fingerprints:  map[string]string{"finding/v1": fmt.Sprintf("%016x", xxhash.Sum64String(f.Rule+" "+f.URL+" "+f.TargetURL()))},
		})
	}
	const schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
	return api.WriteJSON(r, sarifLog{schema, "2.1.0", []sarifRun{run}})
}

// strictURI escapes what browsers allow in a path or query, and RFC 3986 does not.
func strictURI(key string) string {
	origin := urlkey.Origin(key)
	uri := []byte(origin)
	for i := len(origin); i < len(key); i++ {
		if _, escaped := urlkey.ByteAt(key, i); !escaped && strings.IndexByte("%[]\\^`{|}", key[i]) >= 0 {
			uri = fmt.Appendf(uri, "%%%02X", key[i])
		} else {
			uri = append(uri, key[i])
		}
	}
	return string(uri)
}

type (
	junitSuites struct {
		XMLName  xml.Name     `xml:"testsuites"`
		Tests    int          `xml:"tests,attr"`
		Failures int          `xml:"failures,attr"`
		Suites   []junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		File    string        `xml:"file,attr,omitempty"`
		Line    *int          `xml:"line,attr"`
		Failure *junitFailure `xml:"failure"`
		Output  string        `xml:"system-out,omitempty"`
	}
	junitFailure struct {
		Message string   `xml:"message,attr"`
		Type    Severity `xml:"type,attr"`
		Text    string   `xml:",chardata"`
	}
)

// printJUnit gives each rule a suite, and each finding a case. A notice and a fixed finding pass.
func (r *Report) printJUnit() error {
	var all junitSuites
	for _, rule := range r.Rules {
		suite := junitSuite{Name: rule.Name}
		for _, f := range slices.DeleteFunc(slices.Clone(r.all), func(f *Finding) bool { return f.Rule != rule.Name }) {
			c := junitCase{Name: api.Inline(cmp.Or(f.File, f.URL) + " " + f.TargetURL()), Class: rule.Name, File: r.path(f), Line: f.Line}
			if text := r.place(f) + ": " + sentence(f); f.Status == Fixed || f.Severity == Notice {
				c.Output = text
			} else {
				c.Failure = &junitFailure{sentence(f), f.Severity, text + "\n" + rule.Mend}
				suite.Failures++
			}
			suite.Cases = append(suite.Cases, c)
		}
		if suite.Cases == nil {
			suite.Cases = []junitCase{{Name: "no findings", Class: rule.Name}}
		}
		suite.Tests = len(suite.Cases)
		all.Tests, all.Failures, all.Suites = all.Tests+suite.Tests, all.Failures+suite.Failures, append(all.Suites, suite)
	}
	encoded, err := xml.MarshalIndent(all, "", "  ")
	r.Line("%s%s", xml.Header, encoded)
	return err
}
