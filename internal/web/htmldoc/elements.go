package htmldoc

import "strings"

// traits say how an element bears on a page.
type traits uint64

// These hold for all that is inside the element.
const (
	unseen    traits = 1 << iota // its content is no text for a reader, as that of a script
	hidden                       // by an attribute or an inline style
	invisible                    // by visibility, until an element inside is made visible
	undrawn                      // SVG or MathML, outside its text elements
	inert                        // template content: no part of the document
	titleText
	preformatted
	linked
	inH1
	mainContent
	furniture // navigation, a page's header or footer, an aside
	noise     // what a site's selector leaves out
	sectioned // an article or section, whose header is its own and not the page's
	quoted    // a quotation or figure, whose footer is its own

	inherited = 1<<iota - 1

	undisplayed = unseen | hidden
	textless    = undisplayed | invisible | undrawn
)

// These hold for the element alone.
const (
	block  traits = (inherited + 1) << iota // it begins and ends a block of text
	spaced                                  // it only separates words
	cell
	row
	visible
	drawn
	header       // furniture, unless in a section or the main content
	footer       // furniture, unless quoted
	likelyMenu   // furniture, unless in the main content
	hasID        // an anchor can name it
	hasReference // its attributes may hold a link, an asset or metadata
	hasImagery   // its style or background attribute may hold an asset

	// The categories of the HTML standard's tree construction.
	void    // it has no end tag
	rawText // the tokenizer reads its content as text
	special
	formatting // it is reopened until its own end tag comes
	marker     // formatting elements are not reopened inside it
	scope      // most end tags inside it close nothing outside
	listScope
	buttonScope
	tableScope
	closesP
	impliedEnd
	heading
	headContent
	tablePart
	tableSection
	tableFrame // it holds only parts of a table
	svg
	mathML
	holdsHTML     // a foreign element whose content is HTML again
	leavesForeign // its start tag ends SVG or MathML

	foreign = svg | mathML
)

const (
	headings      = " h1 h2 h3 h4 h5 h6 "
	tableSections = " tbody tfoot thead "
	tableParts    = " caption col colgroup td th tr " + tableSections
	voids         = " area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr "
	rawTexts      = " iframe noembed noframes plaintext script style textarea title xmp "
	markers       = " applet caption marquee object td template th "
	containers    = ` address article aside blockquote center dd details dir div dl dt fieldset figcaption figure footer
		form header hgroup hr li listing main menu nav ol p plaintext pre search section summary ul xmp ` + headings
)

// elementTraits has the HTML elements. One that is not here is plain and inline.
var elementTraits = traitsByName(map[traits]string{
	unseen:       "audio datalist iframe meter noembed noframes progress rp script style template video",
	hidden:       "dialog",
	inert:        "template",
	preformatted: "listing plaintext pre textarea xmp",
	inH1:         "h1",
	mainContent:  "main",
	furniture:    "aside dialog nav search",
	sectioned:    "article section",
	quoted:       "blockquote figure",

	block:        containers + tableSections + "body caption dialog legend table td textarea th title tr",
	spaced:       "br button optgroup option select",
	cell:         "td th",
	row:          "caption table tr",
	header:       "header",
	footer:       "footer",
	likelyMenu:   "menu",
	hasReference: "a area audio base embed frame html iframe img input link meta object script source track video",

	void:         voids + "colgroup", // which holds nothing that matters
	rawText:      rawTexts,
	special:      containers + tableParts + voids + rawTexts + markers + "body button head html noscript select table",
	formatting:   "a b big code em font i nobr s small strike strong tt u",
	marker:       markers,
	scope:        markers + "html select table",
	listScope:    "ol ul",
	buttonScope:  "button",
	tableScope:   "html table template",
	closesP:      containers + "dialog",
	impliedEnd:   "dd dt li optgroup option p rb rp rt rtc",
	heading:      headings,
	headContent:  "base basefont bgsound link meta noframes script style template title",
	tablePart:    tableParts,
	tableSection: tableSections,
	tableFrame:   tableSections + "table tr",
	leavesForeign: headings + `b big blockquote body br center code dd div dl dt em embed head hr i img li listing menu
		meta nobr ol p pre ruby s small span strike strong sub sup table tt u ul var`,
})

// foreignTraits has the elements of each namespace, by their names in lower case.
var foreignTraits = map[traits]map[string]traits{
	svg: traitsByName(map[traits]string{
		undrawn:                     "svg",
		drawn | spaced:              "foreignobject text",
		unseen:                      "clippath defs desc marker mask metadata pattern script style symbol title",
		hasReference:                "a image script use",
		holdsHTML | special | scope: "desc foreignobject title",
	}),
	mathML: traitsByName(map[traits]string{
		unseen:            "annotation annotation-xml mphantom",
		undrawn:           "math",
		drawn | holdsHTML: "mi mn mo ms mtext",
		special | scope:   "annotation-xml mi mn mo ms mtext",
	}),
}

func traitsByName(lists map[traits]string) map[string]traits {
	table := map[string]traits{}
	for trait, names := range lists {
		for name := range strings.FieldsSeq(names) {
			table[name] |= trait
		}
	}
	return table
}

// inside returns the traits in force inside an element, given its own and those in force around it.
func inside(own, around traits) traits {
	within := around | own&inherited
	if own&visible != 0 {
		within &^= invisible
	}
	if own&drawn != 0 {
		within &^= undrawn
	}
	switch {
	case own&mainContent != 0:
		return within &^ furniture
	case own&header != 0 && around&(sectioned|mainContent) == 0,
		own&footer != 0 && around&quoted == 0,
		own&likelyMenu != 0 && around&mainContent == 0:
		return within | furniture
	}
	return within
}
