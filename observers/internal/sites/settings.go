package sites

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"example.com/percolator/internal/web/htmldoc"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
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
// An empty item is dropped from a list, so that the list can be cleared.
type Settings struct {
	Scope         *Scope    `json:"scope,omitempty" enum:"dir,host,domain" doc:"How far the site reaches. Default: host."`
	Include       *[]string `json:"include,omitempty" arg:"REGEXP" doc:"Fetch only URLs that match. Repeat it for several; '' clears the list."`
	Exclude       *[]string `json:"exclude,omitempty" arg:"REGEXP" doc:"Skip URLs that match. Repeat it for several; '' clears the list."`
	MaxDepth      *int      `json:"max_depth,omitempty" arg:"N" doc:"Follow at most N links from a seed; -1 for the default limits."`
	MaxPages      *int      `json:"max_pages,omitempty" arg:"N" doc:"Fetch at most N pages; 0 for no limit."`
	IgnoreRobots  *bool     `json:"ignore_robots,omitempty" doc:"Ignore robots.txt, for a site of your own."`
	Sitemaps      *bool     `json:"sitemaps,omitempty" doc:"Also read the sitemaps that robots.txt names."`
	CheckExternal *bool     `json:"check_external,omitempty" doc:"Check that links to other sites work, without crawling them."`
	CheckAssets   *bool     `json:"check_assets,omitempty" doc:"Check that images, scripts and style sheets exist."`
	Render        *bool     `json:"render,omitempty" doc:"Take links and text from each page as headless Chromium shows it."`
	NoTrapBudget  *bool     `json:"no_trap_budget,omitempty" doc:"Follow even the families of URLs that bring nothing new."`
	DropParam     *[]string `json:"drop_param,omitempty" arg:"NAME" doc:"Drop this query parameter from links, besides the well-known session and tracking ones."`
	KeepParams    *bool     `json:"keep_params,omitempty" doc:"Keep the well-known session and tracking parameters in links."`
	ObeyNofollow  *bool     `json:"obey_nofollow,omitempty" doc:"Skip pages that only nofollow links lead to."`
	Main          *[]string `json:"main,omitempty" arg:"CSS" doc:"Where a page's main content is."`
	Noise         *[]string `json:"noise,omitempty" arg:"CSS" doc:"Elements that are no part of the main content."`
	NoiseText     *[]string `json:"noise_text,omitempty" arg:"REGEXP" doc:"Text that is no part of the main content."`
	Field         *[]string `json:"field,omitempty" arg:"NAME=CSS" doc:"Keep the first match's text, or with @attribute that attribute, in the page's fields."`
	// Features holds the flags that features declare.
	Features api.Values `json:"-"`
}

// Validate returns a [page.ErrInvalid] that names the first bad field.
func (s Settings) Validate(features ...*page.Feature) error {
	if err := cmp.Or(s.validateOwn(), s.validateFlags(features)); err != nil {
		return fmt.Errorf("%w: %w", page.ErrInvalid, err)
	}
	return nil
}

func (s Settings) validateOwn() error {
	if s.Scope != nil && !slices.Contains([]Scope{ScopeDir, ScopeHost, ScopeDomain}, *s.Scope) {
		return fmt.Errorf("scope %q is not dir, host or domain", *s.Scope)
	}
	if s.MaxDepth != nil && *s.MaxDepth < -1 || s.MaxPages != nil && *s.MaxPages < 0 {
		return errors.New("a limit on depth or pages cannot be negative")
	}
	site := Site{}.with(s)
	for _, pattern := range slices.Concat(site.Include, site.Exclude) {
		if _, err := regexp.Compile(pattern); err != nil {
			return fmt.Errorf(`%q is not a regular expression, such as '\.pdf$': %w`, pattern, err)
		}
	}
	_, err := htmldoc.Compile(site.Main, site.Noise, site.NoiseText, site.Fields)
	return err
}

func (s Settings) validateFlags(features []*page.Feature) error {
	declared := map[string]page.Flag{}
	for _, f := range features {
		for _, flag := range f.Flags {
			declared[flag.Name] = flag
		}
	}
	for name, values := range s.Features {
		flag, known := declared[name]
		if !known {
			return fmt.Errorf("no feature has the flag --%s", name)
		}
		for _, value := range values {
			if flag.Check == nil || value == "" {
				continue
			}
			if err := flag.Check(value); err != nil {
				return fmt.Errorf("--%s: %w", name, err)
			}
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

func listOr(given *[]string, otherwise []string) []string {
	return slices.DeleteFunc(slices.Clone(valueOr(given, otherwise)), func(item string) bool { return item == "" })
}

func (s Site) with(given Settings) Site {
	s.Scope = valueOr(given.Scope, cmp.Or(s.Scope, ScopeHost))
	s.Include = listOr(given.Include, s.Include)
	s.Exclude = listOr(given.Exclude, s.Exclude)
	s.depthLimit = valueOr(given.MaxDepth, s.depthLimit-1) + 1
	s.MaxPages = valueOr(given.MaxPages, s.MaxPages)
	s.IgnoreRobots = valueOr(given.IgnoreRobots, s.IgnoreRobots)
	s.Sitemaps = valueOr(given.Sitemaps, s.Sitemaps)
	s.CheckExternal = valueOr(given.CheckExternal, s.CheckExternal)
	s.CheckAssets = valueOr(given.CheckAssets, s.CheckAssets)
	s.Render = valueOr(given.Render, s.Render)
	s.NoTrapBudget = valueOr(given.NoTrapBudget, s.NoTrapBudget)
	s.DropParams = listOr(given.DropParam, s.DropParams)
	s.KeepParams = valueOr(given.KeepParams, s.KeepParams)
	s.ObeyNofollow = valueOr(given.ObeyNofollow, s.ObeyNofollow)
	s.Main = listOr(given.Main, s.Main)
	s.Noise = listOr(given.Noise, s.Noise)
	s.NoiseText = listOr(given.NoiseText, s.NoiseText)
	s.Fields = listOr(given.Field, s.Fields)
	flags := api.Values{}
	maps.Copy(flags, s.Features)
	for name, values := range given.Features {
		flags[name] = listOr(&values, nil)
	}
	maps.DeleteFunc(flags, func(_ string, values []string) bool { return len(values) == 0 })
	s.Features = flags
	return s
}

// Settings returns all of the site's flags.
func (s Site) Settings() Settings {
	list := func(items []string) *[]string { return new(append([]string{}, items...)) }
	return Settings{
		Scope: &s.Scope, Include: list(s.Include), Exclude: list(s.Exclude), MaxDepth: new(s.depthLimit - 1), MaxPages: &s.MaxPages,
		IgnoreRobots: &s.IgnoreRobots, Sitemaps: &s.Sitemaps, CheckExternal: &s.CheckExternal, CheckAssets: &s.CheckAssets,
		NoTrapBudget: &s.NoTrapBudget, DropParam: list(s.DropParams), KeepParams: &s.KeepParams, ObeyNofollow: &s.ObeyNofollow,
		Main: list(s.Main), Noise: list(s.Noise), NoiseText: list(s.NoiseText), Field: list(s.Fields), Features: s.Features, Render: &s.Render,
	}
}
