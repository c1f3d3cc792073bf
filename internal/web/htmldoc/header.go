package htmldoc

import (
	"net/http"
	"regexp"
	"strings"

	"example.com/percolator/internal/web/urlkey"
)

// robotName is how a page addresses this crawler alone.
const robotName = "percolator"

// The Link header of RFC 8288.
var (
	headerLink    = regexp.MustCompile(`<([^>]*)>((?:"(?:[^"\\]|\\.)*"|[^",])*)`)
	linkParameter = regexp.MustCompile(`;\s*([^\s=;]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))`)
)

// readHeader adds what a response's header says to what its body said.
func (p *page) readHeader(header http.Header) {
	p.references.offset = -1
	if target := refreshTarget(header.Get("Refresh")); target != "" {
		p.addLink(p.absolute(target), "")
	}
	for _, value := range header["X-Robots-Tag"] {
		p.doc.obey(value)
	}
	for _, value := range header["Link"] {
		for _, link := range headerLink.FindAllStringSubmatch(value, -1) {
			p.readHeaderLink(link[1], link[2])
		}
	}
}

func (p *page) readHeaderLink(ref, parameters string) {
	var rel string
	var languages []string
	for _, parameter := range linkParameter.FindAllStringSubmatch(parameters, -1) {
		switch name, value := strings.ToLower(parameter[1]), parameter[2]+parameter[3]; {
		case name == "anchor": // the link is about another page
			return
		case name == "rel" && rel == "":
			rel = value
		case name == "hreflang":
			languages = append(languages, strings.ToValidUTF8(value, "\ufffd"))
		}
	}
	if len(languages) == 0 {
		languages = []string{""}
	}
	for _, language := range languages {
		p.addRelation(p.absolute(ref), rel, language)
	}
}

// absolute resolves a reference from the header, which no base element governs.
func (p *page) absolute(ref string) string {
	ref = urlkey.EscapeHighBytes(ref)
	key, ok := urlkey.Resolve(p.key, ref)
	if !ok {
		return ref
	}
	if i := strings.IndexByte(ref, '#'); i >= 0 {
		return key + ref[i:]
	}
	return key
}

// obey reads robots directives. A name and a colon address those after it to one robot.
func (d *Document) obey(directives string) {
	addressed := true
	for item := range strings.SplitSeq(strings.ReplaceAll(strings.ToLower(directives), ";", ","), ",") {
		if robot, rest, ok := strings.Cut(item, ":"); ok && isRobotName(strings.TrimSpace(robot)) {
			robot = strings.TrimSpace(robot)
			addressed, item = robot == robotName || robot == "robots" || robot == "*", rest
		}
		if addressed {
			none := strings.TrimSpace(item) == "none"
			d.NoIndex = d.NoIndex || none || hasWord(item, "noindex")
			d.NoFollow = d.NoFollow || none || hasWord(item, "nofollow")
		}
	}
}

// isRobotName tells a robot from a directive that takes a value, and from the hour of a date.
func isRobotName(name string) bool {
	return !strings.HasPrefix(name, "max-") && name != "unavailable_after" && !strings.Contains(name, " ")
}
