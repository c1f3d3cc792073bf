package urlkey

import (
	"regexp"
	"slices"
	"strings"

	"example.com/percolator/internal/web/internal/textutil"
)

// Parameters that say who came from where, and never which page is meant. A * stands for any ending.
var wellKnownParams = strings.Fields(`
	aspsessionid* cfid cftoken jsessionid oscsid phpsessid sesskey zenid
	__hsfp __hssc __hstc _ga _gl _hsenc _hsmi dclid fbclid gad_source gbraid gclid gclsrc hsctatracking igshid
	li_fat_id mc_cid mc_eid mkt_tok msclkid mtm_* pk_campaign pk_kwd srsltid ttclid twclid utm_* wbraid yclid
	__requestverificationtoken _csrf* _token _wpnonce _xsrf atl_token authenticity_token csrf* form_key p_auth sectok xsrf*`)

// Under these names a site may as well number its stories or meetings, so the value decides.
var (
	sessionNames = []string{"sessid", "session_id", "sessionid", "sid"}
	sessionToken = regexp.MustCompile(`(?i)^(?:[0-9a-f]{16,}|[0-9a-z]{20,})$`)
)

// DropParams takes the session, tracking and CSRF parameters off a key that the page at from links
// to, and those named in extra. It leaves a key on another host as it is, whatever the scheme.
func DropParams(from, key string, extra []string) string {
	if strings.IndexByte(key, '?') < 0 && strings.IndexByte(key, ';') < 0 || authority(key) != authority(from) {
		return key
	}
	dropped := func(param string) bool { return isDropped(param, extra) }
	path, query, hasQuery := strings.Cut(RequestTarget(key), "?")
	if strings.Contains(path, ";") {
		path = dropPathParams(path, dropped)
	}
	var kept []string
	for param := range strings.SplitSeq(query, "&") {
		parts := []string{param}
		if strings.Count(param, "=") > strings.Count(param, ";") { // older sites separate by semicolons
			parts = strings.Split(param, ";")
		}
		parts = slices.DeleteFunc(parts, dropped)
		if len(parts) > 0 {
			kept = append(kept, strings.Join(parts, ";"))
		}
	}
	if rest := strings.Join(kept, "&"); hasQuery && (rest == query || strings.Trim(rest, "&") != "") {
		path += "?" + rest
	}
	if path == RequestTarget(key) {
		return key
	}
	return resolveStandard("", Origin(key)+path) // "/..;jsessionid=1" has become a dot segment
}

func dropPathParams(path string, dropped func(string) bool) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		parts := strings.Split(segment, ";")
		segments[i] = strings.Join(parts[:1+len(slices.DeleteFunc(parts[1:], dropped))], ";")
	}
	return strings.Join(segments, "/")
}

func isDropped(param string, extra []string) bool {
	name, value, _ := strings.Cut(param, "=")
	name = strings.ToLower(PercentDecode(name))
	matches := func(pattern string) bool {
		prefix, wild := strings.CutSuffix(pattern, "*")
		return name != "" && (name == prefix || wild && strings.HasPrefix(name, prefix))
	}
	return slices.ContainsFunc(wellKnownParams, matches) ||
		slices.ContainsFunc(extra, func(pattern string) bool { return matches(strings.ToLower(pattern)) }) ||
		slices.Contains(sessionNames, name) && isSessionToken(name, value)
}

func isSessionToken(name, value string) bool {
	if name != "sid" {
		value = strings.ReplaceAll(value, "-", "") // a UUID
	}
	return sessionToken.MatchString(value) && textutil.IndexAnyOrEnd(value, "0123456789") < len(value)
}

// authority returns the hostname and port of a key.
func authority(key string) string {
	_, hostAndPort, _ := strings.Cut(Origin(key), "://")
	return hostAndPort
}
