package htmldoc

import "strings"

// traits say how an element bears on a page.
type traits uint64

// These hold for all that is inside the element.
const (
	unseen traits = 1 << iota // its text is not displayed
	inert                     // template content: no part of the document
	foreign
	sketchMenu
	sketchMain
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
)

// These hold for the element alone.
const (
	block  traits = (inherited + 1) << iota // it begins and ends a block of text
	spaced                                  // it only separates words
	cell
	row
	header       // furniture, unless in a section or the main content
	footer       // furniture, unless quoted
	likelyMenu   // furniture, unless in the main content
	hasID        // an anchor can name it
	hasReference // its attributes may hold a link, an asset or metadata
	void         // it has no end tag
	rawText      // the tokenizer reads its content as text
	endsItself
	endsCell
)

// elementTraits has the HTML elements. One that is not here is plain and inline.
var elementTraits = traitsByName(map[traits]string{
	unseen:       "script style iframe noembed noframes template datalist video audio",
	inert:        "template",
	foreign:      "svg math",
	sketchMenu:   "nav header footer aside menu search dialog title",
	sketchMain:   "main",
	preformatted: "listing plaintext pre textarea xmp",
	inH1:         "h1",
	mainContent:  "main",
	furniture:    "aside dialog nav search",
	sectioned:    "article section",
	quoted:       "blockquote figure",
	block: `address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption
		figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr html legend li listing main menu nav ol p plaintext pre
		search section summary table tbody td textarea tfoot th thead title tr ul xmp`,
	spaced:       "br button optgroup option select",
	cell:         "td th",
	row:          "caption table tr",
	header:       "header",
	footer:       "footer",
	likelyMenu:   "menu",
	hasReference: "a area audio base embed frame html iframe img input link meta object script source track video",
	void:         "area base br col embed frame hr img input link meta param source track wbr",
	rawText:      "iframe noembed noframes plaintext script style textarea title xmp",
	endsItself:   "li option tr",
	endsCell:     "dd dt td th",
})

func traitsByName(lists map[traits]string) map[string]traits {
	table := map[string]traits{}
	for trait, names := range lists {
		for name := range strings.FieldsSeq(names) {
			table[name] |= trait
		}
	}
	return table
}
