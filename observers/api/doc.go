// Package api declares operations. One declaration is an HTTP route, its entry in
// /v1/openapi.json, a typed client call, and a command with its flags and formats:
//
//	var prices = api.List[*Shop, api.SiteRequest, Price]{
//		Route:   "GET /v1/prices",
//		Command: "prices",
//		Summary: "List each page's price",
//		Answer:  listPrices,
//	}
//
// [One], [List], [Export] and [Download] answer a request Q from a receiver S. A
// [Command] has no route: it runs in the user's process, and calls the others.
//
// # Requests
//
// A request is a struct. Its fields travel as a JSON body in a POST, and otherwise
// as query parameters. In a command they are arguments and flags. A field is a
// string, bool, number, [time.Duration] or [encoding.TextUnmarshaler] such as [URL],
// a slice of those, or a pointer that stays nil unless a value is given. Its tags are:
//
//	json:"max_depth,omitzero"  the name; without omitzero or omitempty the field is required
//	doc:"..."                  the text for --help and OpenAPI
//	arg:"N"                    what the value is called in a usage line; default: the name in capitals
//	enum:"dir,host"            the words that it takes; a slice also takes them between commas
//	flag:"file,f"              the flag and its short form, or "-" for none; default: --max-depth
//
// # Commands
//
// The Command of a declaration is its usage line. Words in lower case name the
// command, and words in capitals are the fields that are given as arguments. Every
// other field is a flag. Operations with the same name share one command, which
// runs the one whose line fits what was typed:
//
//	export links                  a subcommand
//	path [FROM] TO                an optional argument
//	fingerprint URL...            fills a slice, or else runs once for each argument
//	links URL --in                chosen by a switch, which need not be a field
//	cat URL --at MOMENT           chosen by the flag of a field
//	diff URL [--since MOMENT]     a flag in brackets is only shown
package api
