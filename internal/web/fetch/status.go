package fetch

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/percolator/internal/web/urlkey"
)

const statusDenied = 999 // LinkedIn's answer to robots

func statusText(status int) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
}

// interpret reads the status and header of a response.
func interpret(call *call, resp *http.Response) result {
	status := resp.StatusCode
	var got result
	switch {
	case isChallenge(resp):
		got = challenge(status)
	case status == http.StatusPartialContent:
		return resultOf(Failed, status, statusText(status)+", though the whole page was asked for")
	case call.confirmedBy(resp):
		got = resultOf(Unchanged, status, "")
		got.Validators = call.Validators
		return withHeader(got, resp.Header)
	case status/100 == 2:
		got = resultOf(OK, status, "")
		got.Validators = validatorsOf(resp)
		return withHeader(got, resp.Header)
	case status == http.StatusNotModified:
		return resultOf(Failed, status, statusText(status)+", though the request was not conditional")
	case status/100 == 3:
		return interpretRedirect(call.URL, resp)
	default:
		got = resultOf(Failed, status, statusText(status))
		got.Wall = deniesAccess(status) || status == http.StatusTooManyRequests || status == statusDenied
	}
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		got.fault, got.RetryAt = throttled, retryAfter(resp.Header)
		if time.Until(got.RetryAt) > longRest {
			got.fault = banned
		} else if got.RetryAt.IsZero() && status == http.StatusServiceUnavailable {
			got.fault = serverError
		}
	case status/100 == 5, status == http.StatusRequestTimeout, status == http.StatusMisdirectedRequest, status == http.StatusTooEarly:
		got.fault = serverError
	case status/100 == 4 && !got.Wall && status != http.StatusProxyAuthRequired:
		got.Outcome = Gone
	}
	return got
}

func withHeader(got result, header http.Header) result {
	delete(header, "Set-Cookie")
	got.Header, got.ContentType = header, extractMediaType(header["Content-Type"])
	return got
}

func interpretRedirect(key string, resp *http.Response) result {
	got := resultOf(Redirect, resp.StatusCode, statusText(resp.StatusCode))
	location := urlkey.EscapeHighBytes(resp.Header.Get("Location"))
	if location == "" {
		return resultOf(Gone, got.Status, got.Reason+" with no Location")
	}
	got.Location, _ = urlkey.Resolve(key, location)
	got.setCookies = resp.Header["Set-Cookie"]
	if got.Location == "" {
		got.Reason += " to something that is not an http or https URL"
	} else if i := strings.IndexByte(location, '#'); i >= 0 {
		got.Fragment = location[i:]
	}
	return got
}

func deniesAccess(status int) bool {
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// retryAfter returns the end of the rest that a response asks for, on our clock, or the zero time.
func retryAfter(header http.Header) time.Time {
	value := header.Get("Retry-After")
	seconds, err := strconv.ParseFloat(value, 64)
	if date, dateErr := http.ParseTime(value); dateErr == nil {
		seconds, err = date.Sub(serverTime(header)).Seconds(), nil
	}
	if err == nil && seconds > 0 {
		return time.Now().Add(restOf(seconds))
	}
	return time.Time{}
}

func challenge(status int) result {
	got := resultOf(Failed, status, statusText(status)+": a challenge for bots in place of the page")
	got.Wall = true
	return got
}

// Cloudflare, AWS WAF, Vercel and SiteGround mark their challenges with these.
var challengeHeaders = []string{"Cf-Mitigated", "X-Amzn-Waf-Action", "X-Vercel-Mitigated", "Sg-Captcha"}

// isChallenge takes any 202 for one, since that status never carries the page that was asked for.
func isChallenge(resp *http.Response) bool {
	return resp.StatusCode == http.StatusAccepted ||
		slices.ContainsFunc(challengeHeaders, func(name string) bool { return len(resp.Header[name]) > 0 })
}

// Anubis, Cloudflare and Imperva may send these with status 200. Each holds a tag, which a page that
// only writes about them would have escaped.
var challengeMarkup = [][]byte{
	[]byte(`<script id="anubis_challenge"`),
	[]byte(`<title>Just a moment...</title>`),
	[]byte(`<iframe id="main-iframe" src="/_Incapsula_Resource`),
}

func isChallengePage(body []byte) bool {
	return len(body) < 32<<10 && slices.ContainsFunc(challengeMarkup, func(markup []byte) bool { return bytes.Contains(body, markup) })
}
