package observers

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// Scope is how far a site reaches from its seed.
type Scope string

// The scopes.
const (
	ScopeDir    Scope = "dir"    // the seed's directory and below
	ScopeHost   Scope = "host"   // the seed's scheme, host and port
	ScopeDomain Scope = "domain" // the seed's registrable domain
)

// Settings are a site's flags. In a request, a nil field keeps what the site has.
type Settings struct {
	Scope *Scope `json:"scope,omitempty"`
	// Include and Exclude are regular expressions, matched anywhere in a key.
	// An empty one is dropped, so that a list can be cleared.
	Include       *[]string `json:"include,omitempty"`
	Exclude       *[]string `json:"exclude,omitempty"`
	MaxDepth      *int      `json:"max_depth,omitempty"` // -1 for the default limits
	MaxPages      *int      `json:"max_pages,omitempty"` // 0 for no limit
	IgnoreRobots  *bool     `json:"ignore_robots,omitempty"`
	Sitemaps      *bool     `json:"sitemaps,omitempty"`
	CheckExternal *bool     `json:"check_external,omitempty"`
	CheckAssets   *bool     `json:"check_assets,omitempty"`
}

// Validate returns an [ErrInvalid] that names the first bad field.
func (s Settings) Validate() error {
	if s.Scope != nil && !slices.Contains([]Scope{ScopeDir, ScopeHost, ScopeDomain}, *s.Scope) {
		return fmt.Errorf("%w: scope %q is not dir, host or domain", ErrInvalid, *s.Scope)
	}
	if s.MaxDepth != nil && *s.MaxDepth < -1 || s.MaxPages != nil && *s.MaxPages < 0 {
		return fmt.Errorf("%w: a limit on depth or pages cannot be negative", ErrInvalid)
	}
	for _, pattern := range slices.Concat(valueOr(s.Include, nil), valueOr(s.Exclude, nil)) {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf(`%w: %q is not a regular expression, such as '\.pdf$': %w`, ErrInvalid, pattern, err)
		}
	}
	return nil
}

func valueOr[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}

// A site's row is its name: the area that its seeds share.
var (
	sites       = newColumn[site]("sites", "settings")
	siteSeeds   = newColumn[count]("sites", "seeds")
	siteCharges = newColumn[count]("sites", "charged")
	siteJobs    = newColumn[siteJob]("sites", "job")
)

type site struct {
	name             string // not stored
	scope            Scope
	include, exclude []string
	depthLimit       int // the deepest page plus one; 0 for the default limits
	maxPages         int
	duties
}

func (s *site) Wire(c *wire.Codec) {
	wire.String(c, &s.scope)
	wire.Slice(c, &s.include, wire.String)
	wire.Slice(c, &s.exclude, wire.String)
	wire.Int(c, &s.depthLimit)
	wire.Int(c, &s.maxPages)
	s.duties.Wire(c)
}

func readSite(s *percolator.Snapshot, name string) site {
	found := sites.get(s, name)
	found.name = name
	return found
}

func (s site) with(given Settings) site {
	patterns := func(given *[]string, otherwise []string) []string {
		return slices.DeleteFunc(slices.Clone(valueOr(given, otherwise)), func(p string) bool { return p == "" })
	}
	s.scope = valueOr(given.Scope, cmp.Or(s.scope, ScopeHost))
	s.include, s.exclude = patterns(given.Include, s.include), patterns(given.Exclude, s.exclude)
	s.depthLimit = valueOr(given.MaxDepth, s.depthLimit-1) + 1
	s.maxPages = valueOr(given.MaxPages, s.maxPages)
	s.ignoreRobots = valueOr(given.IgnoreRobots, s.ignoreRobots)
	s.sitemaps = valueOr(given.Sitemaps, s.sitemaps)
	s.checkExternal = valueOr(given.CheckExternal, s.checkExternal)
	s.checkAssets = valueOr(given.CheckAssets, s.checkAssets)
	return s
}

func (s site) settings() Settings {
	maxDepth := s.depthLimit - 1
	include, exclude := append([]string{}, s.include...), append([]string{}, s.exclude...)
	return Settings{&s.scope, &include, &exclude, &maxDepth, &s.maxPages, &s.ignoreRobots, &s.sitemaps, &s.checkExternal, &s.checkAssets}
}

// The default limits on depth end calendars and other endless chains.
const (
	defaultDepth      = 20_000
	defaultQueryDepth = 1_000
)

// refuses says why the site keeps out a key in its scope, or returns "" if it does not.
func (s site) refuses(key string, distance int) string {
	matches := func(pattern string) bool { return compiled(pattern).MatchString(key) }
	if i := slices.IndexFunc(s.exclude, matches); i >= 0 {
		return fmt.Sprintf("excluded by %q", s.exclude[i])
	}
	if len(s.include) > 0 && !slices.ContainsFunc(s.include, matches) {
		return "matches no include pattern"
	}
	switch {
	case s.depthLimit > 0 && distance >= s.depthLimit:
		return fmt.Sprintf("past the depth limit of %d", s.depthLimit-1)
	case s.depthLimit == 0 && distance > defaultQueryDepth && strings.Contains(key, "?"):
		return fmt.Sprintf("past the default depth limit of %d for URLs with a query", defaultQueryDepth)
	case s.depthLimit == 0 && distance > defaultDepth:
		return fmt.Sprintf("past the default depth limit of %d", defaultDepth)
	}
	return urlkey.Trap(key)
}

var patterns struct {
	sync.Mutex
	compiled map[string]*regexp.Regexp
}

// compiled takes a pattern that [Settings.Validate] has passed.
func compiled(pattern string) *regexp.Regexp {
	const kept = 1024
	patterns.Lock()
	defer patterns.Unlock()
	if patterns.compiled[pattern] == nil {
		if len(patterns.compiled)%kept == 0 {
			patterns.compiled = map[string]*regexp.Regexp{}
		}
		patterns.compiled[pattern] = regexp.MustCompile(pattern)
	}
	return patterns.compiled[pattern]
}
