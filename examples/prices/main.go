// Prices is the whole percolator command with one more feature: it keeps the
// price that each page's markup gives, and `prices` lists them.
package main

import (
	"bytes"
	"context"

	"golang.org/x/net/html"

	"example.com/percolator/cmd"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
)

func main() { cmd.Main(feature) }

var feature = &page.Feature{
	Name:    "prices",
	Doc:     "Keeps each page's price.",
	Extract: page.Extract[string]{Column: prices, From: findPrice},
	Operations: []page.Operation{page.List[api.SiteRequest, price]{
		Route: "GET /v1/prices", Command: "prices", Summary: "List each page's price", Answer: list,
	}},
}

var prices = percolator.ColumnOf[string]("prices", "")

// findPrice reads <meta itemprop="price" content="9.99">, or else the text of an element with that itemprop.
func findPrice(d *page.Document) string {
	tokens := html.NewTokenizer(bytes.NewReader(d.Body))
	for d.IsHTML() && tokens.Next() != html.ErrorToken {
		attributes := map[string]string{}
		for _, a := range tokens.Token().Attr {
			attributes[a.Key] = a.Val
		}
		switch {
		case attributes["itemprop"] != "price":
		case attributes["content"] != "":
			return attributes["content"]
		case tokens.Next() == html.TextToken:
			return string(bytes.TrimSpace(tokens.Text()))
		}
	}
	return ""
}

type price struct {
	URL   string `json:"url"`
	Price string `json:"price"`
}

func list(ctx context.Context, ix page.Index, q api.SiteRequest, emit func(price) error) error {
	return ix.ViewSite(ctx, string(q.Site), func(s *percolator.Snapshot, site page.Selection) error {
		for url, amount := range page.Scan(s, site, prices) {
			if err := emit(price{url, amount}); err != nil {
				return err
			}
		}
		return nil
	})
}
