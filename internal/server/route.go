package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strings"
)

const (
	maxJSONBody   = 4 << 20
	maxUploadBody = 1 << 30
)

// route is what the handler, the client and the OpenAPI file know of an operation.
type route struct {
	method, path, summary string
	request, response     reflect.Type // response is nil for plain bytes
	parameters            parameters   // unless the request is a JSON body
	jsonBody, upload      bool
	list, csv             bool
	serve                 func(*exchange) error
}

// routes is the table of operations, filled as they are declared.
var routes []*route

// declare adds the route for a pattern such as "GET /v1/page".
func declare[Q any](pattern, summary string, r *route, serve func(*exchange, Q) error) *route {
	r.method, r.path, _ = strings.Cut(pattern, " ")
	r.summary, r.request = summary, reflect.TypeFor[Q]()
	if r.jsonBody = r.method == http.MethodPost && !r.upload; !r.jsonBody {
		r.parameters = parametersOf(r.request)
	}
	r.serve = func(x *exchange) error {
		var q Q
		if err := r.decode(x, reflect.ValueOf(&q).Elem()); err != nil {
			return err
		}
		return serve(x, q)
	}
	routes = append(routes, r)
	return r
}

func (r *route) decode(x *exchange, request reflect.Value) error {
	query, err := url.ParseQuery(x.r.URL.RawQuery)
	if err != nil {
		return invalid("the query string is malformed: %v", err)
	}
	if r.csv {
		x.format = Format(query.Get("format"))
		query.Del("format")
	}
	if err := r.parameters.decode(query, request); err != nil || !r.jsonBody {
		return err
	}
	decoder := json.NewDecoder(http.MaxBytesReader(x.w, x.r.Body, maxJSONBody))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(request.Addr().Interface())
	if err == nil || errors.Is(err, io.EOF) {
		return nil
	}
	if known := describe(err); known.Code != CodeInternal {
		return known
	}
	return invalid("the request body: %v", err)
}

// Single is an operation that answers a Q with one R.
type Single[Q, R any] struct{ *route }

func single[Q, R any](pattern, summary string, l lane, answer func(context.Context, *Service, Q) (R, error)) Single[Q, R] {
	r := &route{response: reflect.TypeFor[R]()}
	return Single[Q, R]{declare(pattern, summary, r, func(x *exchange, q Q) error {
		return x.inLane(l, func(ctx context.Context) error {
			result, err := answer(ctx, x.service, q)
			if err != nil {
				return err
			}
			return x.reply(result)
		})
	})}
}

// Upload is a [Single] whose request also has a body of any length.
type Upload[Q, R any] struct{ *route }

func upload[Q, R any](pattern, summary string, answer func(ctx context.Context, s *Service, q Q, contentType string, body io.Reader) (R, error)) Upload[Q, R] {
	r := &route{response: reflect.TypeFor[R](), upload: true}
	return Upload[Q, R]{declare(pattern, summary, r, func(x *exchange, q Q) error {
		return x.inLane(bulk, func(ctx context.Context) error {
			result, err := answer(ctx, x.service, q, x.r.Header.Get("Content-Type"), x.body())
			if err != nil {
				return err
			}
			return x.reply(result)
		})
	})}
}

// List is an operation that answers a Q with a stream of R.
type List[Q, R any] struct {
	*route
	table *table[R] // nil unless the list can be had as CSV
}

// follower is a request that may ask for a list without end.
type follower[Q any] interface {
	// finite returns the request for what is there now, and whether that is less than was asked.
	finite() (Q, bool)
}

func list[Q, R any](pattern, summary string, l lane, t *table[R], answer func(context.Context, *Service, Q, func(R) error) error) List[Q, R] {
	r := &route{response: reflect.TypeFor[R](), list: true, csv: t != nil}
	op := List[Q, R]{r, t}
	declare(pattern, summary, r, func(x *exchange, q Q) error {
		l, contentType, finite, follow := l, linesType, q, false
		if f, ok := any(q).(follower[Q]); ok {
			if finite, follow = f.finite(); follow {
				l = openEnded
			}
		}
		switch x.format {
		case "", JSONLines:
		case CSV:
			contentType = csvType
			x.attach(strings.ReplaceAll(strings.TrimPrefix(r.path, "/v1/"), "/", "-") + ".csv")
		default:
			return invalid("format: it must be %s or %s", JSONLines, CSV)
		}
		return x.inLane(l, func(ctx context.Context) error {
			if follow {
				// Its status cannot wait for a first record, so a trial finds any fault in the request.
				if err := answer(ctx, x.service, finite, func(R) error { return io.EOF }); err != nil && !errors.Is(err, io.EOF) {
					return err
				}
			}
			return x.stream(contentType, follow, func(w io.Writer) error {
				emit, err := op.Encoder(w, x.format)
				if err != nil {
					return err
				}
				return answer(ctx, x.service, q, emit)
			})
		})
	})
	return op
}

// Download is an operation that answers a Q with bytes.
type Download[Q any] struct{ *route }

func download[Q any](pattern, summary, filename string, answer func(context.Context, *Service, Q, io.Writer) error) Download[Q] {
	return Download[Q]{declare(pattern, summary, &route{}, func(x *exchange, q Q) error {
		// As an attachment of no known type, a crawled page never runs in the API's origin.
		x.attach(filename)
		return x.inLane(bulk, func(ctx context.Context) error {
			return x.stream(bytesType, false, func(w io.Writer) error { return answer(ctx, x.service, q, w) })
		})
	})}
}
