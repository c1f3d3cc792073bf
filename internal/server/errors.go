package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"

	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/feed"
)

var statuses = map[api.Code]int{
	api.CodeInvalid:      http.StatusBadRequest,
	api.CodeUnauthorized: http.StatusUnauthorized,
	api.CodeForbidden:    http.StatusForbidden,
	api.CodeNotFound:     http.StatusNotFound,
	api.CodeMethod:       http.StatusMethodNotAllowed,
	api.CodeUnsettled:    http.StatusConflict,
	api.CodeParked:       http.StatusConflict,
	api.CodeExpired:      http.StatusGone,
	api.CodeTooLarge:     http.StatusRequestEntityTooLarge,
	api.CodeInternal:     http.StatusInternalServerError,
	api.CodeBusy:         http.StatusServiceUnavailable,
	api.CodeUnavailable:  http.StatusServiceUnavailable,
	api.CodeTimeout:      http.StatusGatewayTimeout,
}

var (
	errBusy     = &api.Error{Code: api.CodeBusy, Message: "too many requests of this kind are running", Hint: "try again in a moment"}
	errStopping = &api.Error{Code: api.CodeUnavailable, Message: "the server is stopping", Hint: "try again when it is back"}
)

var causes = []struct {
	err  error
	code api.Code
	hint string
}{
	{page.ErrNotFound, api.CodeNotFound, "'percolator search TEXT' finds keys, 'percolator seeds' lists seeds and 'percolator status' lists jobs"},
	{page.ErrInvalid, api.CodeInvalid, "correct the request and try again"},
	{observers.ErrUnsettled, api.CodeUnsettled, "run 'percolator wait' first"},
	{percolator.ErrParked, api.CodeParked, "'percolator status' shows the rows, and 'percolator retry' tries them again"},
	{feed.ErrExpired, api.CodeExpired, "note the cursor that 'percolator status' shows, export the pages, and follow from that cursor"},
	{feed.ErrUnknownCursor, api.CodeInvalid, "'percolator status' shows the newest cursor"},
	{percolator.ErrExpired, api.CodeExpired, "read the result without long pauses, or raise the setting snapshot_age"},
	{percolator.ErrTooLarge, api.CodeTooLarge, "send less at a time"},
	{percolator.ErrUnknownOutcome, api.CodeInternal, "the change may have been made; repeating it is safe"},
	{percolator.ErrClosed, api.CodeUnavailable, errStopping.Hint},
	{context.DeadlineExceeded, api.CodeTimeout, "try again, or ask for less"},
	{os.ErrDeadlineExceeded, api.CodeTimeout, "send the request without long pauses"},
}

// describe gives err its code and hint.
func describe(err error) *api.Error {
	if known, ok := errors.AsType[*api.Error](err); ok {
		return known
	}
	if big, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &api.Error{Code: api.CodeTooLarge, Message: fmt.Sprintf("the request body is larger than %d bytes", big.Limit), Hint: "send less at a time"}
	}
	for _, cause := range causes {
		if errors.Is(err, cause.err) {
			return &api.Error{Code: cause.code, Message: err.Error(), Hint: cause.hint}
		}
	}
	return &api.Error{Code: api.CodeInternal, Message: err.Error(), Hint: "see the log of the process that holds the store"}
}

// BadSetting returns the error for a setting that only the user can mend. Its status tells a supervisor not to restart.
func BadSetting(hint, format string, args ...any) error {
	return &api.Exit{Status: api.StatusUsage, Cause: fmt.Errorf(format, args...), Hint: hint}
}

func writeError(w http.ResponseWriter, e *api.Error) {
	header := w.Header()
	header.Del("Content-Disposition")
	switch e.Code {
	case api.CodeBusy, api.CodeUnavailable:
		header.Set("Retry-After", "1")
	case api.CodeUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	}
	setType(w, jsonType)
	w.WriteHeader(cmp.Or(statuses[e.Code], http.StatusInternalServerError))
	_ = api.WriteJSON(w, api.Failure{Error: e}) // the client has gone
}
