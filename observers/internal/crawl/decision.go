package crawl

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/percolator/internal/web/fetch"
	"example.com/percolator/observers/internal/sites"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

var decisions = percolator.ColumnOf[decision](page.Table, "standing")

// role is what the seeds and settings make of a node.
type role uint8

const (
	unknown role = iota
	outside
	skipped
	orphaned
	probed   // only checked to exist
	admitted // fetched and parsed
)

// decision is whether a node is crawled, and how.
type decision struct {
	role    role
	depth   int // plus one; 0 if only sitemap entries lead to it
	reason  string
	sites   []string // whose scope it is in
	charged string   // the site whose page budget it draws on
	// admittedAt differs for each spell in which the node is fetched. A response
	// from an earlier spell does not count until it has been revalidated.
	admittedAt percolator.Timestamp
	flags      sites.CrawlFlags
	reading    readingRef
	inSitemap  bool
	// lostAt is set while a page that should leave the crawl is given time to be found again.
	lostAt time.Time
	// trap is the family whose spent budget keeps it out. Only retire sets it.
	trap          string
	hasTrapBudget bool
}

// readingRef names the site whose flags say how a page is read. The hash tells when those change.
type readingRef struct {
	site string
	hash uint64
}

func (d *decision) Wire(c *wire.Codec) {
	wire.Int(c, &d.role)
	wire.Int(c, &d.depth)
	wire.String(c, &d.reason)
	wire.Slice(c, &d.sites, wire.String)
	wire.String(c, &d.charged)
	wire.Int(c, &d.admittedAt)
	d.flags.Wire(c)
	wire.String(c, &d.reading.site)
	wire.Int(c, &d.reading.hash)
	wire.Bool(c, &d.inSitemap)
	wire.Time(c, &d.lostAt)
	wire.String(c, &d.trap)
	wire.Bool(c, &d.hasTrapBudget)
	wire.Bool(c, &d.flags.Render)
}

func (d decision) fetched() bool { return d.role >= probed }

func (d decision) reachable() bool { return d.role != unknown && d.role != orphaned }

// counts reports whether an answer is from the node's present spell in the crawl.
func (d decision) counts(a page.Answer) bool { return d.fetched() && a.AdmittedAt == d.admittedAt }

// losesBy reports whether the next decision takes something away.
func (d decision) losesBy(next decision) bool {
	return d.reachable() && !next.reachable() || d.fetched() && next.role < d.role
}

// site returns the narrowest site that the node is in, if it is in any.
func (d decision) site() string {
	if len(d.sites) == 0 {
		return ""
	}
	return d.sites[len(d.sites)-1]
}

// sitemapDepth ends an endless chain of sitemap indexes.
const sitemapDepth = fetch.MaxRedirects + 5

// decide returns what a node's decision should be, apart from when it was admitted.
func decide(s *percolator.Snapshot, node string, old decision) decision {
	place, reached := page.Nearest(s, node)
	placed := node
	if !reached && page.IsPage(node) {
		placed = page.KindNofollow.Node(node)
		place, reached = page.Nearest(s, placed)
	}
	if !reached {
		if r := page.Responses.Get(s, node); page.IsPage(node) && !r.Probe && r.Status != 0 {
			return decision{role: orphaned, reason: "no seed or sitemap leads here any more", sites: old.sites}
		}
		return decision{}
	}
	want := decision{sites: sites.Covering(s, page.KeyOf(node))}
	if fromSeed, ok := page.FromSeeds.Place(s, placed); ok {
		want.depth = fromSeed.Distance + 1
	}
	if !page.IsPage(node) {
		return decideHelper(s, node, want)
	}
	want.inSitemap = place.Distance == 0 && page.FromEntries.IsSource(s, node)
	switch {
	case len(want.sites) == 0:
		want.role, want.reason = outside, "outside every site's scope"
		if checkedLinks.Get(s, node) > 0 {
			want.role = probed
		}
		return want
	case placed != node:
		want.role, want.reason = skipped, "only nofollow links lead here"
		return want
	}
	return decideInScope(s, node, want, place.Distance, endlessRedirects(s, node, place), old)
}

// decideInScope admits a page if any of its sites does, and that site's budget has room.
func decideInScope(s *percolator.Snapshot, key string, want decision, distance int, chain string, old decision) decision {
	seed, isSeed := sites.Seeds.Find(s, key)
	want.role, want.flags.Seed = skipped, isSeed
	var admitting []sites.Site
	for _, name := range want.sites {
		site := sites.Read(s, name)
		if reason := cmp.Or(site.Refuses(key, distance), chain, refusalByStop(s, site, key, old)); reason != "" && name != seed.Site {
			want.reason = cmp.Or(want.reason, reason)
		} else {
			admitting = append(admitting, site)
		}
	}
	if admitting == nil {
		return want
	}
	want.hasTrapBudget = distance > 0 && !slices.ContainsFunc(admitting, func(site sites.Site) bool { return site.NoTrapBudget })
	if want.hasTrapBudget && old.trap != "" {
		want.trap, want.reason = old.trap, trapReason(old.trap)
		return want
	}
	payer, affordable := payer(s, admitting, old.charged, isSeed)
	if !affordable {
		want.reason = fmt.Sprintf("the budget of %d pages is spent", admitting[0].MaxPages)
		return want
	}
	want.role, want.reason, want.charged = admitted, "", payer
	for _, site := range admitting {
		want.flags.IgnoreRobots = want.flags.IgnoreRobots || site.IgnoreRobots
		want.flags.Sitemaps = want.flags.Sitemaps || site.Sitemaps && site.Name == seed.Site
		want.flags.CheckExternal = want.flags.CheckExternal || site.CheckExternal
		want.flags.CheckAssets = want.flags.CheckAssets || site.CheckAssets
		want.flags.Render = want.flags.Render || site.Render
		want.readAs(site)
	}
	return want
}

// readAs is called for each site in order, so the narrowest that has any such flags decides.
func (d *decision) readAs(site sites.Site) {
	if hash := site.Hash(); hash != 0 {
		d.reading = readingRef{site.Name, hash}
	}
}

func decideHelper(s *percolator.Snapshot, node string, want decision) decision {
	switch kind, key := page.Split(node); {
	case kind == page.KindAsset && importedTooDeeply(s, node):
		want.role, want.reason = skipped, "style sheets are imported too deeply"
	case kind == page.KindAsset:
		want.role = probed
	case kind == page.KindRelation:
		if inScope, excluded := sites.Excluded(s, key); !inScope || excluded {
			return decision{}
		}
		want.role = probed
	case kind != page.KindSitemap:
		return decision{}
	case want.depth > sitemapDepth:
		want.role, want.reason = skipped, "sitemaps are nested too deeply"
	default:
		want.role = admitted
	}
	for _, name := range want.sites {
		site := sites.Read(s, name)
		want.flags.IgnoreRobots = want.flags.IgnoreRobots || site.IgnoreRobots
		if want.role == admitted {
			want.readAs(site)
		}
	}
	return want
}

// payer returns the site whose budget a page draws on, which is none if one of them has no limit.
func payer(r percolator.Reader, admitting []sites.Site, charged string, isSeed bool) (name string, affordable bool) {
	for _, site := range admitting {
		if site.MaxPages == 0 {
			return "", true
		}
	}
	for _, site := range admitting {
		used := sites.Charges.Get(r, site.Name)
		if site.Name == charged && (used <= site.MaxPages || isSeed) {
			return charged, true
		}
		if name == "" && (used < site.MaxPages || isSeed) {
			name = site.Name
		}
	}
	return name, name != ""
}

// Known fails with [page.ErrNotFound] unless key is a page of the index, or a seed that no observer has seen yet.
func Known(r percolator.Reader, key string) error {
	if !page.IsPage(key) || r.Get(decisions.At(key)) == nil && r.Get(sites.Seeds.At(key)) == nil {
		return fmt.Errorf("page %s: %w", key, page.ErrNotFound)
	}
	return nil
}
