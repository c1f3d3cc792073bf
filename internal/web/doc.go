// Package web knows the web and nothing of the store: URL keys and their hashes, fetching,
// robots.txt, sitemaps, seed lists and HTML.
//
// A key is an http or https URL as the WHATWG URL standard serialises it, without fragment or
// credentials. Keys come from [ParseKey], [Resolve] and the parsers here; a function that takes a
// key trusts that it is one.
//
// Everything but [Client] is a pure function of its arguments, so what was derived from a stored
// body can be derived again and compared.
package web
