package htmldoc

import (
	"strings"

	"golang.org/x/net/html/atom"
)

// What sets the main content apart from the furniture around it: elements, ARIA roles, and the ids
// and classes that pages use in their place.

const anyFurniture = furniture | header | footer | likelyMenu

var landmarkRoles = traitsByName(map[traits]string{
	mainContent: "main",
	sectioned:   "article",
	furniture:   "alertdialog banner complementary contentinfo dialog menu menubar navigation search",
})

// landmarkNames are matched whole, since a part misleads: "has-sidebar" is on what holds the content.
var landmarkNames = traitsByName(map[traits]string{
	furniture: `breadcrumb breadcrumbs globalnav mainnav mobilenav nav navbar navfooter navheader navigation navlinks
		pager pagination sidebar sidenav sitenav skiplink skipnav sphinxsidebar subnav topnav wybreadcrumbs`,
	header:     "globalheader header masthead siteheader tagline topbar",
	footer:     "colophon footer globalfooter pagefooter sitefooter",
	likelyMenu: "mainmenu menu menubar related searchmenu sidemenu submenu topmenu",
})

func (t *tag) landmarkByRole(roles string) traits {
	for role := range strings.FieldsSeq(strings.ToLower(roles)) {
		if role == "note" || strings.HasPrefix(role, "doc-") && strings.Contains(role, "note") {
			return t.traits &^ anyFurniture
		}
		if found := landmarkRoles[role]; found != 0 {
			return t.traits&^anyFurniture | found
		}
	}
	return t.traits
}

func (t *tag) landmarkByClass(classes string) traits {
	all := t.traits
	for class := range strings.FieldsSeq(classes) {
		switch class {
		case "footnote", "footnote-list", "footnotes":
			return t.traits &^ anyFurniture
		case "headerlink", "hash-link", "header-anchor", "skip-link": // a heading's ¶ and the like
			if t.atom == atom.A {
				all |= furniture
			}
		}
		all |= t.landmarkByName(class)
	}
	return all
}

// landmarkByID trusts an id less than a class, since many are made from a heading's words.
func (t *tag) landmarkByID(id string) traits {
	found := t.landmarkByName(id)
	if found&(furniture|footer) != 0 && !isBreadcrumbLabel(id) {
		return likelyMenu
	}
	return found
}

func (t *tag) landmarkByName(name string) traits {
	switch t.atom {
	case atom.Div:
		return landmarkNamed(name)
	case atom.Center, atom.Form, atom.Ol, atom.P, atom.Section, atom.Table, atom.Td, atom.Ul:
		return landmarkNamed(name) &^ header
	}
	return 0
}

// landmarkNamed ignores case, hyphens and underscores.
func landmarkNamed(name string) traits {
	folded := make([]byte, 0, 32)
	for i := range min(len(name), cap(folded)) {
		if c := name[i]; c != '-' && c != '_' {
			folded = append(folded, c|0x20)
		}
	}
	return landmarkNames[string(folded)]
}

func isBreadcrumbLabel(label string) bool {
	return strings.EqualFold(label, "breadcrumb") || strings.EqualFold(label, "breadcrumbs") ||
		strings.HasSuffix(label, "schema.org/BreadcrumbList")
}
