package sites

import (
	"slices"
	"strings"

	"example.com/percolator/internal/web/urlkey"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

// Area is a set of keys that a site covers: those with a prefix that ends in a
// slash, those in a registrable domain ("*.example.com"), or one key ("=" and the key).
type Area string

const (
	domainArea = "*."
	singleArea = "="
)

func areaOf(key string, scope Scope) Area {
	switch scope {
	case ScopeDir:
		return Area(urlkey.Dir(key))
	case ScopeDomain:
		return Area(domainArea + urlkey.Domain(key))
	default:
		return Area(urlkey.Origin(key) + "/")
	}
}

// Contains reports whether key is in the area.
func (a Area) Contains(key string) bool {
	if domain, ok := strings.CutPrefix(string(a), domainArea); ok {
		return urlkey.Domain(key) == domain
	}
	if single, ok := strings.CutPrefix(string(a), singleArea); ok {
		return key == single
	}
	return strings.HasPrefix(key, string(a))
}

// Prefixes returns beginnings of keys that between them take in every known key of the area.
func (a Area) Prefixes(r percolator.Reader) (prefixes []string) {
	domain, ok := strings.CutPrefix(string(a), domainArea)
	if !ok {
		return []string{strings.TrimPrefix(string(a), singleArea)}
	}
	for cell := range r.Scan(percolator.Row(OriginsTable, domain)) {
		prefixes = append(prefixes, cell.Column+"/")
	}
	return prefixes
}

func (a Area) isDir() bool {
	return page.IsPage(string(a)) && string(a) != urlkey.Origin(string(a))+"/"
}

// OriginsTable lists, for each registrable domain, the origins that have ever had a page.
const OriginsTable = "origins"

// OriginCell returns the cell that lists a key's origin.
func OriginCell(key string) percolator.Cell {
	return percolator.Cell{Table: OriginsTable, Row: urlkey.Domain(key), Column: urlkey.Origin(key)}
}

// NoteOrigin lists a key's origin, unless it is listed.
func NoteOrigin(tx *percolator.Tx, key string) {
	if cell := OriginCell(key); tx.Get(cell) == nil {
		tx.Set(cell, nil)
	}
}

// Coverage lists the sites of each area, so that a key finds its own with a few look-ups.
var (
	areaCoverage   = percolator.ColumnOf[[]string]("coverage", "area")
	singleCoverage = percolator.ColumnOf[[]string]("coverage", "single")
	// dirOrigins marks the origins where look-ups by directory are worth making.
	dirOrigins = percolator.Column{Table: "coverage", Name: "dirs"}
)

// RowReads are the columns that deciding on a key reads in its own row.
var RowReads = []percolator.Column{Seeds.Column, singleCoverage.Column}

func (a Area) coverage() (_ percolator.TypedColumn[[]string], row string) {
	if key, ok := strings.CutPrefix(string(a), singleArea); ok {
		return singleCoverage, key
	}
	return areaCoverage, string(a)
}

// areasTable counts, for each site and area, the seeds that bring the area in.
const areasTable = "areas"

func (a Area) uses() percolator.TypedColumn[int] {
	return percolator.ColumnOf[int](areasTable, string(a))
}

// AreasOf returns the areas that a site covers.
func AreasOf(r percolator.Reader, site string) (areas []Area) {
	for cell := range r.Scan(percolator.Row(areasTable, site)) {
		areas = append(areas, Area(cell.Column))
	}
	return areas
}

// cover adds delta to the seeds that bring an area into a site, and reports whether that makes or ends the coverage.
func cover(tx *percolator.Tx, site string, a Area, delta int) bool {
	before := a.uses().Get(tx, site)
	a.uses().Put(tx, site, before+delta)
	if before != 0 && before+delta != 0 {
		return false
	}
	coverage, row := a.coverage()
	if a.isDir() {
		tx.Set(dirOrigins.At(urlkey.Origin(row)), nil)
	}
	list := slices.DeleteFunc(coverage.Get(tx, row), func(name string) bool { return name == site })
	if before == 0 {
		list = append(list, site)
		slices.Sort(list)
	}
	coverage.Put(tx, row, list)
	return true
}

// Covering returns the names of the sites whose scope has key, in order.
func Covering(s *percolator.Snapshot, key string) []string {
	origin := urlkey.Origin(key)
	areas := []percolator.Cell{areaCoverage.At(string(areaOf(key, ScopeHost))), areaCoverage.At(string(areaOf(key, ScopeDomain)))}
	s.Prefetch(areas[0], areas[1], dirOrigins.At(origin), singleCoverage.At(key))
	if s.Get(dirOrigins.At(origin)) != nil {
		for dir := urlkey.Dir(key); len(dir) > len(origin)+1; dir = urlkey.Dir(dir[:len(dir)-1]) {
			areas = append(areas, areaCoverage.At(dir))
		}
	}
	found := singleCoverage.Get(s, key)
	for i, value := range s.GetMany(areas) {
		found = append(found, areaCoverage.Decode(s, areas[i].Row, value)...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}
