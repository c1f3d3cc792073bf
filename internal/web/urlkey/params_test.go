package urlkey

import (
	"strings"
	"testing"

	"example.com/percolator/internal/web/internal/webtest"
)

func TestDropParams(t *testing.T) {
	const token = "0f3a9c1d77be42aa0f3a9c1d77be42aa"
	for target, want := range map[string]string{
		"/a;JSESSIONID=A1.node?x=1":                        "/a?x=1",
		"/a;v=2;jsessionid=1/b;jsessionid=2":               "/a;v=2/b",
		"/a/..;jsessionid=1":                               "/",
		"/?utm_source=n&b=2&UTM%5Fterm=a;b&a=1":            "/?b=2&a=1",
		"/?gclid=1&fbclid&":                                "/",
		"/?PHPSESSID=1;topic=5":                            "/?topic=5",
		"/doku.php?id=a&do=login&sectok=":                  "/doku.php?id=a&do=login",
		"/?csrfmiddlewaretoken=1&_csrf_token=2&p=3":        "/?p=3",
		"/?t=1&sid=" + token:                               "/?t=1",
		"/?sessionid=0f3a9c1d-77be-42aa-0f3a-9c1d77be42aa": "/",
		"/?Sort=up&view_a=1&sorted=1":                      "/?sorted=1",
	} {
		webtest.Equal(t, target, DropParams("http://h/", "https://h"+target, []string{"sort", "View_*"}), "https://h"+want)
	}
	for _, key := range []string{
		"http://h/?sid=42", "http://h/?sid=annual-report-2024-part-2", "http://h/?session_id=117", "http://h/?", "http://h/?a&&b=",
		"http://h/jsessionid=1", "http://h/?q=utm_source&gl=us", "http://h/?sid=" + strings.Repeat("word", 6),
		"http://o/?utm_source=n", "http://h:81/?utm_source=n",
	} {
		webtest.Equal(t, key, DropParams("http://h/", key, nil), key)
	}
}
