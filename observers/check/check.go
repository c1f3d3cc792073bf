// Package check finds the errors of a folder or a site in one go, for CI. It runs
// the crawl on an index of its own, and asks that for the audit's errors.
package check

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"example.com/percolator/internal/ignore"
	"example.com/percolator/internal/web/folder"
	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/audit"
	"example.com/percolator/observers/broken"
	"example.com/percolator/percolator"
)

// Request is what to check.
type Request struct {
	Target       string  `json:"target" arg:"DIR|URL" doc:"A folder of HTML files, or a site."`
	BaseURL      api.URL `json:"base_url,omitzero" arg:"URL" doc:"Where the folder is published. Links that begin with it are local."`
	Baseline     string  `json:"baseline,omitzero" arg:"DIR" doc:"Another build of the folder. Only the findings that it lacks count."`
	External     bool    `json:"external,omitzero" doc:"Also check the links to other sites."`
	IgnoreRobots bool    `json:"ignore_robots,omitzero" doc:"Ignore robots.txt, for a site of your own."`
}

// nowhere is the origin of a folder that has no base URL. Reports leave it out.
const nowhere = "http://folder.invalid"

// Run prints the errors of q's target, and returns an [api.Exit] if there are any.
// Its indexes are kept in dir, and a later run on the same dir reads only what has changed.
func Run(ctx context.Context, t api.Terminal, q Request, dir string, options observers.Options) (err error) {
	patterns, err := ignore.Read(os.DirFS("."))
	if err != nil {
		return api.Usage("%w", err)
	}
	c := checker{Request: q, dir: dir, options: options}
	if c.isSite() && (q.BaseURL != "" || q.Baseline != "") {
		return api.Usage("--base-url and --baseline are for a folder, and %s is none", urlkey.Printable(q.Target))
	}
	known, err := c.baseline(ctx)
	if err != nil {
		return err
	}
	checked, err := c.open(ctx, "target", q.Target)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, checked.close()) }()

	report := &audit.Report{Terminal: t, Rules: audit.ErrorRules, Complete: func(shown []*audit.Finding) error { return checked.locate(ctx, shown) }}
	if checked.folder != nil {
		own, err := ignore.Read(checked.folder.FS())
		if err != nil {
			return api.Usage("in %s: %w", q.Target, err)
		}
		patterns = append(patterns, own...)
		if filepath.IsLocal(q.Target) {
			report.Folder = filepath.ToSlash(q.Target)
		}
	}
	found, err := checked.errors(ctx)
	for i := 0; i < len(found) && err == nil; i++ {
		f := found[i]
		if q.Baseline != "" {
			f.Status = audit.New
		}
		switch target := shown(f.TargetURL()); {
		case known[identityOf(&f)]:
			report.Known++
		case patterns.Silences(f.Rule, shown(f.URL), target), f.File != "" && patterns.Silences(f.Rule, f.File, target):
			report.Silenced++
		default:
			err = report.Add(f)
		}
	}
	if err == nil {
		err = c.closeReport(ctx, report, checked)
	}
	return api.Findings(report.Failures(), err)
}

type checker struct {
	Request
	dir     string
	options observers.Options
}

// isSite takes a target for a URL only if it has a scheme or is on this machine, so that a mistyped folder is never looked up.
func (c checker) isSite() bool {
	if _, err := os.Stat(c.Target); err == nil {
		return false
	}
	key, err := urlkey.Parse(c.Target)
	return urlkey.IsAbsolute(c.Target) || err == nil && strings.Contains(c.Target, ":") && urlkey.IsLoopback(urlkey.Hostname(key))
}

func (c checker) base() string {
	if c.BaseURL == "" {
		return nowhere + "/"
	}
	base, _, _ := strings.Cut(string(c.BaseURL), "?")
	return strings.TrimSuffix(base, "/") + "/"
}

func shown(url string) string { return strings.TrimPrefix(url, nowhere) }

type identity struct{ rule, url, target string }

func identityOf(f *audit.Finding) identity { return identity{f.Rule, f.URL, f.TargetURL()} }

func (c checker) baseline(ctx context.Context) (known map[identity]bool, err error) {
	if c.Baseline == "" {
		return nil, nil
	}
	checked, err := c.open(ctx, "baseline", c.Baseline)
	if err != nil {
		return nil, fmt.Errorf("the baseline: %w", err)
	}
	found, err := checked.errors(ctx)
	known = map[identity]bool{}
	for i := range found {
		known[identityOf(&found[i])] = true
	}
	return known, errors.Join(err, checked.close())
}

// open returns an index that is up to date with a folder, or with the site.
func (c checker) open(ctx context.Context, role, target string) (_ *index, err error) {
	ix, seed := &index{}, c.base()
	defer func() {
		if err != nil {
			err = errors.Join(err, ix.close())
		}
	}()
	if c.isSite() {
		seed, err = urlkey.Parse(target)
	} else {
		ix.folder, err = openFolder(target, seed)
	}
	if err != nil {
		return nil, err
	}
	// An index serves one set of flags, so that none has to be taken back.
	name := fmt.Sprintf("%s-%016x", role, xxhash.Sum64String(fmt.Sprint(seed, c.isSite(), c.External, c.IgnoreRobots)))
	if err := ix.open(ctx, filepath.Join(c.dir, name), c.options, c.External); err != nil {
		return nil, err
	}
	settings := observers.Settings{CheckAssets: new(true), CheckExternal: &c.External, IgnoreRobots: &c.IgnoreRobots}
	if ix.folder == nil {
		return ix, ix.crawl(ctx, []string{seed}, settings)
	}
	return ix, ix.readFolder(ctx, settings)
}

func openFolder(dir, base string) (*folder.Folder, error) {
	const hint = "give the folder that the build writes, or a URL that begins with https://"
	f, err := folder.Open(dir, base)
	if err != nil {
		return nil, api.Errorf(api.CodeNotFound, hint, "cannot read the folder: %v", err)
	}
	if !slices.ContainsFunc(f.Files, folder.File.IsPage) {
		return f, api.Errorf(api.CodeNotFound, hint, "the folder %s has no HTML file", dir)
	}
	return f, nil
}

func (c checker) closeReport(ctx context.Context, report *audit.Report, ix *index) error {
	coverage, err := broken.CoverageOf(ctx, ix.Index, api.SiteRequest{})
	if err != nil {
		return err
	}
	var unchecked []string
	if ix.folder != nil {
		coverage.Pages = len(ix.pages())
	}
	if !c.External {
		coverage.External, unchecked = true, []string{"links to other sites (--external)"}
	}
	if !c.External && ix.folder != nil {
		coverage.Unasked, unchecked = 0, []string{"URLs outside the folder (--external)"}
	}
	return report.Close(coverage, unchecked...)
}

func (ix *index) errors(ctx context.Context) (found []audit.Finding, err error) {
	err = ix.DB().View(ctx, func(s *percolator.Snapshot) error {
		found = audit.Errors(s)
		return nil
	})
	if ix.folder != nil {
		var file folder.File
		for i := range found {
			if i == 0 || found[i].URL != found[i-1].URL {
				file, _ = ix.folder.Find(found[i].URL)
			}
			found[i].File = file.Name
		}
	}
	return found, err
}
