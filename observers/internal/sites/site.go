// Package sites keeps what users have asked to have crawled: the seeds, the
// areas that they bring into a site, and each site's flags. A site's name is the
// area that its seeds share.
package sites

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// The columns of a site's row.
var (
	Sites      = percolator.ColumnOf[Site]("sites", "settings")
	SeedCounts = percolator.ColumnOf[int]("sites", "seeds")
	// Charges counts the pages that draw on the site's budget.
	Charges  = percolator.ColumnOf[int]("sites", "charged")
	LastJobs = percolator.ColumnOf[LastJob]("sites", "job")
)

// LastJob is the last job that refreshed a site, and a tag for the bulk ingests that named it.
type LastJob struct{ Refreshed, Bulk percolator.Tag }

// Site is a scope with its flags.
type Site struct {
	Name             string // not stored
	Scope            Scope
	Include, Exclude []string
	depthLimit       int // the deepest page plus one; 0 for the default limits
	MaxPages         int
	CrawlFlags
	Reading
	NoTrapBudget bool
	Stopped      bool // no flag: a user has cut its crawl short
}

// CrawlFlags say what is done with a page. A page in several sites has those of all.
type CrawlFlags struct {
	Seed                                               bool // of a page, never of a site
	IgnoreRobots, Sitemaps, CheckExternal, CheckAssets bool
	Render                                             bool // stored at the end of the record that holds the flags
}

// Wire implements the stored encoding.
func (f *CrawlFlags) Wire(c *wire.Codec) {
	for _, flag := range [...]*bool{&f.Seed, &f.IgnoreRobots, &f.Sitemaps, &f.CheckExternal, &f.CheckAssets} {
		wire.Bool(c, flag)
	}
}

// Wire implements the stored encoding.
func (s *Site) Wire(c *wire.Codec) {
	wire.String(c, &s.Scope)
	wire.Slice(c, &s.Include, wire.String)
	wire.Slice(c, &s.Exclude, wire.String)
	wire.Int(c, &s.depthLimit)
	wire.Int(c, &s.MaxPages)
	s.CrawlFlags.Wire(c)
	wire.Record(c, &s.Reading)
	wire.Bool(c, &s.NoTrapBudget)
	wire.Bool(c, &s.Render)
	wire.Bool(c, &s.Stopped)
}

// Read returns the site with a name.
func Read(r percolator.Reader, name string) Site {
	found := Sites.Get(r, name)
	found.Name = name
	return found
}

// Exists reports whether the site has any seed.
func (s Site) Exists() bool { return s.Scope != "" }

// The default limits on depth end endless chains.
const (
	defaultDepth      = 20_000
	defaultQueryDepth = 1_000
)

var patterns = newCompiled[string, *regexp.Regexp]()

// Excludes says which pattern keeps out a key in the site's scope, or returns "" if none does.
func (s Site) Excludes(key string) string {
	matches := func(pattern string) bool {
		return patterns.get(pattern, func() *regexp.Regexp { return regexp.MustCompile(pattern) }).MatchString(key) // it has been validated
	}
	if i := slices.IndexFunc(s.Exclude, matches); i >= 0 {
		return fmt.Sprintf("excluded by %q", s.Exclude[i])
	}
	if len(s.Include) > 0 && !slices.ContainsFunc(s.Include, matches) {
		return "matches no include pattern"
	}
	return ""
}

// Refuses says which pattern or limit keeps out a key in the site's scope, or returns "" if none does.
func (s Site) Refuses(key string, distance int) string {
	switch excluded := s.Excludes(key); {
	case excluded != "":
		return excluded
	case s.depthLimit > 0 && distance >= s.depthLimit:
		return fmt.Sprintf("past the depth limit of %d", s.depthLimit-1)
	case s.depthLimit == 0 && distance > defaultQueryDepth && strings.Contains(key, "?"):
		return fmt.Sprintf("past the default depth limit of %d for URLs with a query", defaultQueryDepth)
	case s.depthLimit == 0 && distance > defaultDepth:
		return fmt.Sprintf("past the default depth limit of %d", defaultDepth)
	}
	return urlkey.Trap(key)
}

// Excluded reports whether key is in some site's scope, and whether the patterns of all such sites keep it out.
func Excluded(s *percolator.Snapshot, key string) (inScope, excluded bool) {
	names := Covering(s, key)
	admits := func(name string) bool { return Read(s, name).Excludes(key) == "" }
	return len(names) > 0, len(names) > 0 && !slices.ContainsFunc(names, admits) && s.Get(Seeds.At(key)) == nil
}
