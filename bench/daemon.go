package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"example.com/percolator/observers"
)

// daemon is a running `percolator serve`.
type daemon struct {
	base, token string
	client      *http.Client
	stop        func()
}

func (b *bench) daemon(data string) daemon {
	address := freeAddress()
	d := daemon{base: "http://" + address, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	d.stop = start(b.command(data, "serve", "--listen", address), address)
	d.token = strings.TrimSpace(string(must(os.ReadFile(filepath.Join(data, "token")))))
	return d
}

func (d daemon) send(method, path string, body []byte) *http.Response {
	request := must(http.NewRequest(method, d.base+path, bytes.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+d.token)
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := d.client.Do(request)
	check(err)
	return response
}

// readLines reads the start of a good answer, and hangs up.
func (d daemon) readLines(path string, most int) {
	response := d.send(http.MethodGet, path, nil)
	defer response.Body.Close()
	expect(response.StatusCode == http.StatusOK, "%s: %s", path, response.Status)
	lines := bufio.NewScanner(response.Body)
	for read := 0; read < most && lines.Scan(); read++ {
		expect(!bytes.HasPrefix(lines.Bytes(), []byte(`{"error":`)), "%s: %s", path, lines.Bytes())
	}
	check(lines.Err())
}

// call returns the body of a good answer, or nil for a 404.
func (d daemon) call(method, path string, body []byte) []byte {
	response := d.send(method, path, body)
	defer response.Body.Close()
	answer := must(io.ReadAll(response.Body))
	if response.StatusCode == http.StatusNotFound {
		return nil
	}
	expect(response.StatusCode == http.StatusOK, "%s: %s: %s", path, response.Status, answer)
	return answer
}

func fingerprintPath(key string) string { return "/v1/fingerprint?url=" + url.QueryEscape(key) }

func (d daemon) fingerprint(key string) (answer string, known bool) {
	body := d.call(http.MethodGet, fingerprintPath(key), nil)
	return string(body), body != nil
}

// refresh returns once a page has been revalidated and all that follows has settled.
func (d daemon) refresh(key string) {
	var job observers.Job
	request := struct {
		URLs []string `json:"urls"`
	}{[]string{key}}
	check(json.Unmarshal(d.call(http.MethodPost, "/v1/refresh", must(json.Marshal(request))), &job))
	expect(d.call(http.MethodGet, "/v1/wait?job="+job.ID.String(), nil) != nil, "job %s is unknown", job.ID)
}

// timeRefresh times a refresh of an edited page, and checks that it moves the fingerprint of affected.
func (d daemon) timeRefresh(key, affected string) time.Duration {
	before, _ := d.fingerprint(affected)
	began := time.Now()
	d.refresh(key)
	took := time.Since(began)
	after, _ := d.fingerprint(affected)
	expect(after != before, "the fingerprint of %s did not move", affected)
	return took
}
