package observers_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"example.com/percolator/internal/testsite"
	"example.com/percolator/observers"
	. "example.com/percolator/observers/internal/indextest"
	"example.com/percolator/observers/page"
)

// model is a plain crawler that reads the test sites' own records. It shares no code with the index.
type model struct {
	hosts   []*testsite.Site
	entries map[string][]string // what each origin's sitemap lists
	seeds   map[string]observers.Scope
	flags   map[string]observers.Settings // by site
}

// split returns a key's host and path.
func (m *model) split(key string) (*testsite.Site, string) {
	for _, host := range m.hosts {
		if strings.HasPrefix(key, host.URL+"/") {
			return host, key[len(host.URL):]
		}
	}
	panic(key)
}

// prefix returns how the keys in a seed's scope begin. All the hosts are in one domain.
func (m *model) prefix(key string, scope observers.Scope) string {
	host, _ := m.split(key)
	return map[observers.Scope]string{observers.ScopeDir: key[:strings.LastIndex(key, "/")+1], observers.ScopeHost: host.URL + "/", observers.ScopeDomain: "http"}[scope]
}

// get returns a page with its links as a set of keys.
func (m *model) get(key string) testsite.Page {
	host, path := m.split(key)
	p := host.Page(path)
	if p.Redirect == path {
		return testsite.Page{Status: 301}
	}
	if p.Redirect != "" {
		p.Links = []string{p.Redirect}
	} else if p.Status == 0 {
		p.Raw = p.Body()
	}
	for i, link := range p.Links {
		if link[0] == '/' {
			p.Links[i] = host.URL + link
		}
	}
	p.Links = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(p.Links))), func(link string) bool { return link == key })
	return p
}

// hops follows redirects until they end or come round again.
func (m *model) hops(key string) []string {
	hops := []string{key}
	for p := m.get(key); p.Redirect != "" && !slices.Contains(hops, p.Links[0]); p = m.get(p.Links[0]) {
		hops = append(hops, p.Links[0])
	}
	return hops
}

// admit returns the state of a page that is not fetched, and whether one that is has its external links checked.
func (m *model) admit(key string, distance int) (state page.State, checks bool) {
	matches := func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(key) }
	state = page.External
	for seed, scope := range m.seeds {
		site, hops := m.prefix(seed, scope), m.hops(seed)
		if !strings.HasPrefix(key, site) && !strings.HasPrefix(key, m.prefix(hops[len(hops)-1], scope)) && !slices.Contains(hops, key) {
			continue
		}
		f := m.flags[site]
		passes := !slices.ContainsFunc(*f.Exclude, matches) && (len(*f.Include) == 0 || slices.ContainsFunc(*f.Include, matches))
		if key == seed || passes && (*f.MaxDepth < 0 || distance <= *f.MaxDepth) {
			state, checks = "", checks || *f.CheckExternal
		} else if state == page.External {
			state = page.Skipped
		}
	}
	return state, checks
}

func breadthFirst(sources []string, links func(key string, distance int) []string) map[string]int {
	distances := map[string]int{}
	for level, distance := sources, 0; len(level) > 0; distance++ {
		var next []string
		for _, key := range level {
			if _, seen := distances[key]; !seen {
				distances[key] = distance
				next = append(next, links(key, distance)...)
			}
		}
		level = next
	}
	return distances
}

// crawl returns a [modelLine] for each page.
func (m *model) crawl() (lines []string) {
	var seeds, entries []string
	for seed, scope := range m.seeds {
		if seeds = append(seeds, seed); *m.flags[m.prefix(seed, scope)].Sitemaps {
			host, _ := m.split(seed)
			entries = append(entries, m.entries[host.URL]...)
		}
	}
	states, checked, out, in := map[string]page.State{}, map[string]bool{}, map[string][]string{}, map[string][]string{}
	breadthFirst(slices.Concat(seeds, entries), func(key string, distance int) []string {
		state, checks := m.admit(key, distance)
		if states[key] = state; state == "" {
			out[key] = m.get(key).Links
		}
		for _, to := range out[key] {
			in[to], checked[to] = append(in[to], key), checked[to] || checks
		}
		return out[key]
	})
	depths := breadthFirst(seeds, func(key string, _ int) []string { return out[key] })
	for key, state := range states {
		record := page.Record{URL: key, State: state, Inlinks: len(in[key]), Outlinks: len(out[key])}
		hops := m.hops(key)
		p, end := m.get(key), m.get(hops[len(hops)-1])
		var content [32]byte
		switch {
		case state == page.External && checked[key] && end.Raw == "":
			record.State = page.Broken
		case state != "":
		case p.Raw != "":
			content = sha256.Sum256([]byte(p.Raw))
			record.State, record.Content = page.OK, new(fmt.Sprintf("%x", content))
		case p.Status != 0, end.Redirect != "" && end.Links[0] == key && !slices.ContainsFunc(hops, func(hop string) bool { return states[hop] != "" }):
			record.State = page.Broken
		default:
			record.State = page.Redirect
		}
		if depth, ok := depths[key]; ok {
			record.Depth = &depth
		}
		record.Fingerprint = fmt.Sprintf("%x", sha256.Sum256(slices.Concat(content[:], digestOf(out[key]), digestOf(in[key]))))
		lines = append(lines, modelLine(record))
	}
	return lines
}

func digestOf(set []string) []byte {
	sum := new(big.Int)
	for _, member := range set {
		hash := sha256.Sum256([]byte(member))
		sum.Add(sum, new(big.Int).SetBytes(hash[:]))
	}
	return sum.FillBytes(make([]byte, 40))[8:]
}

func modelLine(p page.Record) string {
	return fmt.Sprintf("%s %s depth=%s in=%d out=%d %.8s %.8s", p.URL, p.State, AsJSON(p.Depth), p.Inlinks, p.Outlinks, *cmp.Or(p.Content, new("-")), p.Fingerprint)
}
