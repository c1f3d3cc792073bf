package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"testing"
	"time"

	"example.com/percolator/observers/api"
)

// serveOnly serves operations that need no index, on the network and to a client.
func serveOnly(t *testing.T, operations ...Operation) (*daemon, Client) {
	a := newRouter(&Service{log: slog.New(slog.DiscardHandler), routes: routesOf(operations)}, networkLimits)
	e := &Endpoint{access: newAccess(testToken, "", nil, nil)}
	network, local := httptest.NewServer(e.handler(a)), httptest.NewServer(a)
	t.Cleanup(network.Close)
	t.Cleanup(local.Close)
	e.listener = network.Listener
	return &daemon{TB: t, Endpoint: e, client: network.Client()},
		func(context.Context) (net.Conn, error) { return net.Dial("tcp", local.Listener.Addr().String()) }
}

type price struct {
	URL   string  `json:"url"`
	Price float64 `json:"price"`
}

func TestLeastList(t *testing.T) {
	d, _ := serveOnly(t, api.List[*Service, api.SiteRequest, price]{
		Route: "GET /v1/prices",
		Answer: func(_ context.Context, _ *Service, q api.SiteRequest, emit func(price) error) error {
			if q.Site == "" {
				return api.Errorf(api.CodeNotFound, "name a shop", "there is no shop")
			}
			return emit(price{string(q.Site), 9.5})
		},
	})
	wantContains(t, d.ok("GET /v1/prices?site=Shop.test", ""), `{"url":"https://shop.test/","price":9.5}`)
	wantContains(t, d.ok("GET /v1/prices?site=shop.test&format=csv", ""), "url,price\nhttps://shop.test/,9.5\n")
	if got := d.do("GET /v1/prices", ""); got.code() != api.CodeNotFound {
		t.Error(got)
	}
}

func TestRequestsArriveAsSent(t *testing.T) {
	type request struct {
		URLs  []api.URL     `json:"urls"`
		Depth *int          `json:"depth,omitzero"`
		Every time.Duration `json:"every,omitzero"`
		At    time.Time     `json:"at,omitzero"`
		Flags api.Values    `json:"-"`
	}
	arrived := make(chan request, 1)
	var operations []Operation
	for _, method := range []string{"GET", "POST", "DELETE"} {
		operations = append(operations, api.One[*Service, request, api.None]{
			Route:  method + " /v1/echo",
			Params: []api.Param{{Name: "noise-text", Many: true}, {Name: "main"}},
			Answer: func(_ context.Context, _ *Service, q request) (api.None, error) {
				arrived <- q
				return api.None{}, nil
			},
		})
	}
	d, client := serveOnly(t, operations...)
	sent := request{[]api.URL{"https://a.test/?a=b&c", "https://b.test/"}, new(0), time.Minute, time.Unix(5, 6).UTC(), api.Values{"noise-text": {"a b", "+"}, "main": {""}}}
	for _, op := range operations {
		call := op.(api.One[*Service, request, api.None]).Call
		must(call(t.Context(), client, sent))
		if got := <-arrived; !reflect.DeepEqual(got, sent) {
			t.Errorf("%s: got %+v", op.Spec().Route, got)
		}
		if _, err := call(t.Context(), client, request{}); fmt.Sprint(err) != "the parameter urls is required" {
			t.Errorf("%s: an empty request got %v", op.Spec().Route, err)
		}
	}
	wantContains(t, d.do("PUT /v1/echo", "").header.Get("Allow"), "DELETE, GET, POST")
	wantContains(t, d.ok("GET "+openAPIPath, ""), `"name":"noise_text"`, `"operationId":"delete_echo"`)
}

func TestExportEndsWithItsTrailer(t *testing.T) {
	type trailer struct {
		Cursor int `json:"cursor"`
	}
	export := api.Export[*Service, api.None, price, trailer]{
		Route: "GET /v1/export/prices",
		Answer: func(_ context.Context, _ *Service, _ api.None, emit func(price) error) (trailer, error) {
			return trailer{7}, emitAll([]price{{"a", 1}, {"b", 2}}, emit)
		},
	}
	d, client := serveOnly(t, export)
	wantContains(t, d.ok(export.Route, ""), `"price":2}`+"\n"+`{"cursor":7}`+"\n")
	var got []price
	last := must(export.Each(t.Context(), client, api.None{}, func(p price) error { got = append(got, p); return nil }))
	wantContains(t, string(must(json.Marshal([]any{got, last}))), `[[{"url":"a","price":1},{"url":"b","price":2}],{"cursor":7}]`)
}

func TestReadTokenOpensOneRoute(t *testing.T) {
	feed := func(route string, readToken bool) Operation {
		return api.Download[*Service, api.None]{Route: route, ContentType: "application/atom+xml", ReadToken: readToken,
			Answer: func(_ context.Context, _ *Service, _ api.None, w io.Writer) error {
				_, err := io.WriteString(w, "<feed/>")
				return err
			}}
	}
	d, _ := serveOnly(t, feed("GET /v1/a.atom", true), feed("POST /v1/a.atom", true), feed("GET /v1/b.atom", true), feed("GET /v1/private", false))
	token := ReadToken(testToken, "/v1/a.atom")
	got := d.do("GET /v1/a.atom?token="+token, "", "Authorization", "")
	if got.status != http.StatusOK || got.body != "<feed/>" || got.header.Get("Content-Type") != "application/atom+xml" {
		t.Error(got)
	}
	for _, request := range []string{
		"GET /v1/a.atom", "GET /v1/a.atom?token=" + testToken, "POST /v1/a.atom?token=" + token, "GET /v1/b.atom?token=" + token,
		"GET /v1/private?token=" + ReadToken(testToken, "/v1/private"), "GET /login?token=" + token,
	} {
		if got := d.do(request, "", "Authorization", "Bearer "+token); got.status != http.StatusUnauthorized {
			t.Errorf("%s: %d", request, got.status)
		}
	}
}
