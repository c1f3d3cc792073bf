package sitemap

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
)

// entryPaths say, for each root element, where its entries are.
var entryPaths = map[string][]string{
	"urlset":       {"urlset", "url", "loc"},
	"sitemapindex": {"sitemapindex", "sitemap", "loc"},
	"rss":          {"rss", "channel", "item", "link"},
	"rdf":          {"rdf", "item", "link"},
	"feed":         {"feed", "entry", "link"},
}

const maxDepth = 100

// readXML returns the name of the root element, or "" if it is not that of a sitemap.
func (e *entries) readXML(r io.Reader) (root string, err error) {
	decoder := xml.NewDecoder(r)
	decoder.Strict = false // a bare & in a URL is common
	decoder.CharsetReader = func(name string, r io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(name), "utf") { // decoded already
			return r, nil
		}
		return charset.NewReaderLabel(name, r)
	}
	var path []string
	var location []byte
	for err == nil {
		var token xml.Token
		token, err = decoder.RawToken()
		switch token := token.(type) {
		case xml.StartElement:
			path = append(path, strings.ToLower(token.Name.Local))
			if entryPaths[path[0]] == nil {
				return "", nil
			}
			if len(path) > maxDepth {
				err = errors.New("its elements are not closed")
			}
			root, location = path[0], location[:0]
			if root == "feed" {
				location = append(location, atomTarget(token)...)
			}
		case xml.CharData:
			location = append(location, token...)
		case xml.EndElement:
			if slices.Equal(path, entryPaths[root]) {
				err = e.add(string(location))
			}
			path = closed(path, strings.ToLower(token.Name.Local))
			if len(path) == 0 {
				return root, err
			}
		}
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("it is cut short")
	}
	return root, err
}

// closed returns the open elements after an end tag, which also ends any that were left open inside,
// as in the HTML of a description.
func closed(path []string, name string) []string {
	for i, open := range slices.Backward(path) {
		if open == name {
			return path[:i]
		}
	}
	return path
}

// atomTarget returns the href of an Atom link to the entry itself.
func atomTarget(link xml.StartElement) (href string) {
	for _, attribute := range link.Attr {
		switch name := attribute.Name.Local; {
		case name == "href":
			href = attribute.Value
		case name == "rel" && attribute.Value != "alternate":
			return ""
		}
	}
	return href
}
