package fetch

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"example.com/percolator/internal/web/internal/webtest"
)

func TestPost(t *testing.T) {
	s, c := newSite(t, routes{"/secret": func(w http.ResponseWriter, r *http.Request) {
		body := webtest.Must(io.ReadAll(r.Body))
		webtest.Equal(t, "request", []string{r.Method, r.Header.Get("Webhook-Id"), string(body)}, []string{"POST", "1", "{}"})
		status(307, "Location", "/other")(w, r)
	}}), newClient(t, Options{})
	code, err := c.Post(t.Context(), s.URL+"/secret", http.Header{"Webhook-Id": {"1"}}, []byte("{}"))
	if code != 307 || err != nil || s.count("*") != 1 {
		t.Errorf("got %d, %v, after %d requests", code, err, s.count("*"))
	}
	s.Close()
	echo, _ := verbatimServer(t, nil, "POST /secret HTTP/1.1\r\n")
	for _, url := range []string{s.URL + "/secret", echo + "secret"} {
		if _, err := c.Post(t.Context(), url, nil, nil); err == nil || strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "127.") {
			t.Errorf("got error %v", err)
		}
	}
}
