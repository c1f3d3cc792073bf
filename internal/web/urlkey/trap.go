package urlkey

import (
	"fmt"
	"strings"

	"example.com/percolator/internal/web/internal/textutil"
)

// Limits on keys, past which a URL is taken for a crawler trap.
const (
	MaxLength     = 4096
	maxSegments   = 48
	maxParameters = 100
	maxRepeats    = 8
)

// Trap says why the default limits keep a key out of a crawl, or returns "" if they do not.
func Trap(key string) (reason string) {
	path, query, _ := strings.Cut(RequestTarget(key), "?")
	switch {
	case len(key) > MaxLength:
		return overTrapLimit("the URL is longer than %d bytes", MaxLength)
	case strings.Count(path, "/") > maxSegments:
		return overTrapLimit("the path has more than %d segments", maxSegments)
	case strings.Count(query, "&") >= maxParameters:
		return overTrapLimit("the query has more than %d parameters", maxParameters)
	case repeatsTooOften(path, "/"):
		return overTrapLimit("the path repeats segments more than %d times", maxRepeats)
	case repeatsTooOften(query, "&"):
		return overTrapLimit("the query repeats parameters more than %d times", maxRepeats)
	}
	return ""
}

func overTrapLimit(format string, limit int) string {
	return fmt.Sprintf(format, limit) + ", the limit against crawler traps"
}

// repeatsTooOften counts all repeats together, so that a trap that branches ends as early as one that does not.
func repeatsTooOften(s, separator string) bool {
	s = strings.Trim(s, separator)
	if strings.Count(s, separator) <= maxRepeats {
		return false
	}
	parts := strings.Split(s, separator)
	return len(parts)-len(textutil.SortedSet(parts)) > maxRepeats
}
