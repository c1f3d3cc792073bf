package observers

import (
	"iter"
	"slices"
	"strings"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/percolator"
)

// area is a set of keys that a site covers: those with a prefix that ends in a
// slash, those in a registrable domain ("*.example.com"), or one key ("=" and the key).
type area string

const (
	domainArea = "*."
	singleArea = "="
)

func areaOf(key string, scope Scope) area {
	switch scope {
	case ScopeDir:
		return area(urlkey.Dir(key))
	case ScopeDomain:
		return area(domainArea + urlkey.Domain(key))
	default:
		return area(urlkey.Origin(key) + "/")
	}
}

func (a area) contains(key string) bool {
	if domain, ok := strings.CutPrefix(string(a), domainArea); ok {
		return urlkey.Domain(key) == domain
	}
	if single, ok := strings.CutPrefix(string(a), singleArea); ok {
		return key == single
	}
	return strings.HasPrefix(key, string(a))
}

// prefixes returns beginnings of keys that between them take in every known key of the area.
func (a area) prefixes(s *percolator.Snapshot) (prefixes []string) {
	domain, ok := strings.CutPrefix(string(a), domainArea)
	if !ok {
		return []string{strings.TrimPrefix(string(a), singleArea)}
	}
	for cell := range s.Scan(percolator.Row(originsTable, domain)) {
		prefixes = append(prefixes, cell.Column+"/")
	}
	return prefixes
}

// Coverage lists the sites of each area, so that a key finds its own with a few look-ups.
var (
	areaCoverage   = newColumn[names]("coverage", "area")
	singleCoverage = newColumn[names]("coverage", "single")
	// dirOrigins marks the origins where look-ups by directory are worth making.
	dirOrigins = percolator.Column{Table: "coverage", Name: "dirs"}
)

func (a area) coverage() (_ column[names, *names], row string) {
	if key, ok := strings.CutPrefix(string(a), singleArea); ok {
		return singleCoverage, key
	}
	return areaCoverage, string(a)
}

func (a area) isDir() bool { return isPage(string(a)) && string(a) != urlkey.Origin(string(a))+"/" }

// areasTable counts, for each site and area, the seeds that bring the area in.
const areasTable = "areas"

func areasOf(s *percolator.Snapshot, site string) iter.Seq[area] {
	return func(yield func(area) bool) {
		for cell := range s.Scan(percolator.Row(areasTable, site)) {
			if !yield(area(cell.Column)) {
				return
			}
		}
	}
}

// cover adds delta to the seeds that bring an area into a site, and has its pages
// looked at again if that makes or ends the coverage.
func cover(tx *percolator.Tx, site string, a area, delta count) {
	uses := newColumn[count](areasTable, string(a))
	before := uses.get(tx.Snapshot, site)
	if uses.set(tx, site, before+delta); before != 0 && before+delta != 0 {
		return
	}
	coverage, row := a.coverage()
	if a.isDir() {
		tx.Set(dirOrigins.At(urlkey.Origin(row)), nil)
	}
	list := slices.DeleteFunc(coverage.get(tx.Snapshot, row), func(name string) bool { return name == site })
	if before == 0 {
		list = append(list, site)
		slices.Sort(list)
	}
	coverage.set(tx, row, list)
	sweep{area: a}.start(tx)
}

// covering returns the names of the sites whose scope has key, in order.
func covering(s *percolator.Snapshot, key string) []string {
	origin := urlkey.Origin(key)
	areas := []percolator.Cell{areaCoverage.At(string(areaOf(key, ScopeHost))), areaCoverage.At(string(areaOf(key, ScopeDomain)))}
	s.Prefetch(areas[0], areas[1], dirOrigins.At(origin))
	if s.Get(dirOrigins.At(origin)) != nil {
		for dir := urlkey.Dir(key); len(dir) > len(origin)+1; dir = dir[:strings.LastIndexByte(dir[:len(dir)-1], '/')+1] {
			areas = append(areas, areaCoverage.At(dir))
		}
	}
	found := singleCoverage.get(s, key)
	for i, value := range s.GetMany(areas) {
		found = append(found, areaCoverage.decode(s, areas[i].Row, value)...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}
