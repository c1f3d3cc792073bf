// Colly crawls a site as fast as Colly can, recording each page's links and
// SHA-256 in memory, and prints what it counted. It is a module of its own so that
// it builds with the versions that Colly asks for.
package main

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/gocolly/colly/v2"
	"golang.org/x/net/html"
)

const parallelism = 8

type crawl struct {
	*colly.Collector
	origin string

	mu     sync.Mutex
	seen   map[string]bool
	hashes map[string][sha256.Size]byte
	links  map[string][]string
	broken int
}

func main() {
	tokenizer := flag.Bool("tokenizer", false, "find links with a tokenizer loop, in place of Colly's HTML API")
	flag.Parse()
	seed, err := url.Parse(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	c := &crawl{
		// It does its own check for revisits, which is faster than Colly's.
		Collector: colly.NewCollector(colly.Async(), colly.MaxBodySize(0), colly.AllowURLRevisit()),
		origin:    seed.Scheme + "://" + seed.Host + "/",
		seen:      map[string]bool{seed.String(): true},
		hashes:    map[string][sha256.Size]byte{},
		links:     map[string][]string{},
	}
	c.DisableCookies()
	c.WithTransport(&http.Transport{MaxIdleConnsPerHost: parallelism})
	if err := c.Limit(&colly.LimitRule{DomainGlob: "*", Parallelism: parallelism}); err != nil {
		log.Fatal(err)
	}
	c.OnResponse(func(r *colly.Response) {
		hrefs := map[string]bool{}
		r.Ctx.Put("hrefs", hrefs)
		if *tokenizer && strings.Contains(r.Headers.Get("Content-Type"), "html") {
			tokenize(r.Body, hrefs)
		}
	})
	if !*tokenizer {
		c.OnHTML("a[href]", func(e *colly.HTMLElement) {
			note(e.Response.Ctx.GetAny("hrefs").(map[string]bool), e.Attr("href"))
		})
	}
	c.OnScraped(c.record)
	c.OnError(func(*colly.Response, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.broken++
	})
	if err := c.Visit(seed.String()); err != nil {
		log.Fatal(err)
	}
	c.Wait()
	links := 0
	for _, targets := range c.links {
		links += len(targets)
	}
	fmt.Printf(`{"ok":%d,"broken":%d,"links":%d}`+"\n", len(c.hashes), c.broken, links)
}

func note(hrefs map[string]bool, href string) {
	if href, _, _ = strings.Cut(href, "#"); href != "" {
		hrefs[href] = true
	}
}

func tokenize(body []byte, hrefs map[string]bool) {
	tokens := html.NewTokenizer(bytes.NewReader(body))
	for token := tokens.Next(); token != html.ErrorToken; token = tokens.Next() {
		if token != html.StartTagToken && token != html.SelfClosingTagToken {
			continue
		}
		tag, more := tokens.TagName()
		for more = more && string(tag) == "a"; more; {
			var name, value []byte
			name, value, more = tokens.TagAttr()
			if string(name) == "href" {
				note(hrefs, string(value))
			}
		}
	}
}

func (c *crawl) record(r *colly.Response) {
	page, targets := r.Request.URL.String(), map[string]bool{}
	for href := range r.Ctx.GetAny("hrefs").(map[string]bool) {
		if target := r.Request.AbsoluteURL(href); strings.HasPrefix(target, "http") && target != page {
			targets[target] = true
		}
	}
	hash := sha256.Sum256(r.Body)
	var fresh []string
	c.mu.Lock()
	c.hashes[page] = hash
	for target := range targets {
		c.links[page] = append(c.links[page], target)
		if !c.seen[target] && strings.HasPrefix(target, c.origin) {
			c.seen[target], fresh = true, append(fresh, target)
		}
	}
	c.mu.Unlock()
	for _, target := range fresh {
		if err := c.Visit(target); err != nil {
			log.Print(err)
		}
	}
}
