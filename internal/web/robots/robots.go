// Package robots reads robots.txt.
package robots

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/percolator/internal/web/internal/textutil"
	"example.com/percolator/internal/web/urlkey"
)

// MaxBytes is how much of a robots.txt counts. RFC 9309 asks for at least 500 KiB.
const MaxBytes = 512 << 10

// maxDelay is the most that Crawl-delay can ask.
const maxDelay = 24 * time.Hour

// Rules is what a robots.txt asks of one crawler. The zero value allows everything.
type Rules struct {
	rules []robotsRule // most specific first
	Delay time.Duration
	Size  int // roughly, in memory
}

type robotsRule struct {
	pattern  string // in canonical form, where * is always a wildcard
	anchored bool
	allow    bool
}

// Parse merges the groups that name agent, or failing those the groups for every crawler.
func Parse(body []byte, agent string) Rules {
	var own, general Rules
	var named, forOwn, forGeneral, inRules bool
	for field, value := range robotsRecords(body) {
		switch field {
		case "user-agent":
			if inRules {
				forOwn, forGeneral, inRules = false, false, false
			}
			forOwn = forOwn || agent != "" && strings.EqualFold(ProductToken(value), agent)
			forGeneral = forGeneral || value[:textutil.IndexAnyOrEnd(value, " \t")] == "*"
			named = named || forOwn
		case "allow", "disallow", "crawl-delay":
			// Other records do not end a run of user-agent lines (RFC 9309, 2.2.4).
			inRules = inRules || field != "crawl-delay"
			if forOwn {
				own.add(field, value)
			} else if forGeneral {
				general.add(field, value)
			}
		}
	}
	if !named {
		own = general
	}
	slices.SortFunc(own.rules, func(a, b robotsRule) int { return cmp.Compare(b.rank(), a.rank()) })
	return own
}

// robotsRecords yields the field, in lower case, and the value of each line that has both.
func robotsRecords(body []byte) iter.Seq2[string, string] {
	if len(body) > MaxBytes { // half a rule could forbid or allow too much
		body = body[:bytes.LastIndexAny(body[:MaxBytes], "\r\n")+1]
	}
	for i := 0; i < len(textutil.ByteOrderMark) && len(body) > 0 && body[0] == textutil.ByteOrderMark[i]; i++ {
		body = body[1:]
	}
	return func(yield func(string, string) bool) {
		for line := range bytes.FieldsFuncSeq(body, func(r rune) bool { return r == '\r' || r == '\n' }) {
			line, _, _ = bytes.Cut(line, []byte("#"))
			line = bytes.TrimSpace(line)
			end := bytes.IndexByte(line, ':')
			if end < 0 { // a forgotten colon leaves the meaning plain
				end = bytes.IndexAny(line, " \t")
			}
			if end >= 0 && !yield(string(bytes.ToLower(bytes.TrimSpace(line[:end]))), string(bytes.TrimSpace(line[end+1:]))) {
				return
			}
		}
	}
}

// ProductToken returns the name at the start of a user agent.
func ProductToken(agent string) string {
	return agent[:len(agent)-len(strings.TrimLeft(agent, textutil.Alphanumerics+"-_"))]
}

func (r *Rules) add(field, value string) {
	if field == "crawl-delay" {
		if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
			r.Delay = cmp.Or(r.Delay, time.Duration(min(seconds, maxDelay.Seconds())*float64(time.Second))) // a later one is for the agents added since
		}
		return
	}
	if value != "" {
		pattern, anchored := strings.CutSuffix(value, "$")
		r.rules = append(r.rules, robotsRule{canonicalPath(pattern, true), anchored, field == "allow"})
		r.Size += len(pattern) + 48
	}
}

// rank orders rules: the longest wins, and of two as long the one that allows.
func (r robotsRule) rank() int {
	rank := 2 * len(r.pattern)
	if r.anchored {
		rank += 2
	}
	if r.allow {
		rank++
	}
	return rank
}

// Allows reports whether the path and query in target may be fetched.
func (r *Rules) Allows(target string) bool {
	if len(r.rules) == 0 || target == "/robots.txt" {
		return true
	}
	target = canonicalPath(target, false)
	for _, rule := range r.rules {
		if rule.matches(target) {
			return rule.allow
		}
	}
	return true
}

// matches takes the earliest place for each part between wildcards, which never needs undoing.
func (r robotsRule) matches(target string) bool {
	part, pattern, wild := strings.Cut(r.pattern, "*")
	target, ok := strings.CutPrefix(target, part)
	if !wild {
		return ok && (!r.anchored || target == "")
	}
	for ok && wild {
		part, pattern, wild = strings.Cut(pattern, "*")
		if !wild && r.anchored {
			return strings.HasSuffix(target, part)
		}
		_, target, ok = strings.Cut(target, part)
	}
	return ok
}

var (
	unreserved = textutil.ByteSet(textutil.Alphanumerics + "-._~")
	delimiters = textutil.ByteSet(":/?[]@!&()+,;=")
)

// canonicalPath spells a path or pattern so that equal paths are equal strings (RFC 9309, 2.2.2).
func canonicalPath(path string, wildcards bool) string {
	out := make([]byte, 0, len(path))
	for i := 0; i < len(path); i++ {
		c, escaped := urlkey.ByteAt(path, i)
		if escaped {
			i += 2
		}
		if unreserved[c] || !escaped && (delimiters[c] || c == '*' && wildcards) {
			out = append(out, c)
		} else {
			out = fmt.Appendf(out, "%%%02X", c)
		}
	}
	return string(out)
}

// Sitemaps returns the sitemaps that the robots.txt at key names, as sorted keys.
func Sitemaps(key string, body []byte) []string {
	var sitemaps []string
	for field, value := range robotsRecords(body) {
		if field == "sitemap" && value != "" {
			if sitemap, ok := urlkey.Resolve(key, value); ok {
				sitemaps = append(sitemaps, sitemap)
			}
		}
	}
	return textutil.SortedSet(sitemaps)
}
