package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"

	"example.com/percolator/observers"
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/feed"
)

// Code is the kind of an [Error].
type Code string

// The codes.
const (
	CodeInvalid      Code = "invalid"
	CodeUnauthorized Code = "unauthorized"
	CodeForbidden    Code = "forbidden"
	CodeNotFound     Code = "not_found"
	CodeMethod       Code = "method_not_allowed"
	CodeUnsettled    Code = "unsettled"
	CodeParked       Code = "parked"
	CodeExpired      Code = "expired"
	CodeTooLarge     Code = "too_large"
	CodeInternal     Code = "internal"
	CodeBusy         Code = "busy"
	CodeUnavailable  Code = "unavailable"
	CodeTimeout      Code = "timeout"
)

var statuses = map[Code]int{
	CodeInvalid:      http.StatusBadRequest,
	CodeUnauthorized: http.StatusUnauthorized,
	CodeForbidden:    http.StatusForbidden,
	CodeNotFound:     http.StatusNotFound,
	CodeMethod:       http.StatusMethodNotAllowed,
	CodeUnsettled:    http.StatusConflict,
	CodeParked:       http.StatusConflict,
	CodeExpired:      http.StatusGone,
	CodeTooLarge:     http.StatusRequestEntityTooLarge,
	CodeInternal:     http.StatusInternalServerError,
	CodeBusy:         http.StatusServiceUnavailable,
	CodeUnavailable:  http.StatusServiceUnavailable,
	CodeTimeout:      http.StatusGatewayTimeout,
}

// Error is the one shape in which the API fails.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

func (e *Error) Error() string { return e.Message }

// failure is the body of a failed request, and the last line of a failed stream.
type failure struct {
	Error *Error `json:"error"`
}

// failurePrefix begins an encoded [failure]. No record does, in JSON or in CSV.
const failurePrefix = `{"error":`

var (
	errBusy     = &Error{CodeBusy, "too many requests of this kind are running", "try again in a moment"}
	errStopping = &Error{CodeUnavailable, "the server is stopping", "try again when it is back"}
)

var causes = []struct {
	err  error
	code Code
	hint string
}{
	{observers.ErrNotFound, CodeNotFound, "'percolator search TEXT' finds keys, 'percolator seeds' lists seeds and 'percolator status' lists jobs"},
	{observers.ErrInvalid, CodeInvalid, "correct the request and try again"},
	{observers.ErrUnsettled, CodeUnsettled, "run 'percolator wait' first"},
	{percolator.ErrParked, CodeParked, "'percolator status' shows the rows, and 'percolator retry' tries them again"},
	{feed.ErrExpired, CodeExpired, "note the cursor that 'percolator status' shows, export the pages, and follow from that cursor"},
	{feed.ErrUnknownCursor, CodeInvalid, "'percolator status' shows the newest cursor"},
	{percolator.ErrExpired, CodeExpired, "read the result without long pauses, or raise the setting snapshot_age"},
	{percolator.ErrTooLarge, CodeTooLarge, "send less at a time"},
	{percolator.ErrUnknownOutcome, CodeInternal, "the change may have been made; repeating it is safe"},
	{percolator.ErrClosed, CodeUnavailable, errStopping.Hint},
	{context.DeadlineExceeded, CodeTimeout, "try again, or ask for less"},
	{os.ErrDeadlineExceeded, CodeTimeout, "send the request without long pauses"},
}

// describe gives err its code and hint.
func describe(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if big, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &Error{CodeTooLarge, fmt.Sprintf("the request body is larger than %d bytes", big.Limit), "send less at a time"}
	}
	for _, cause := range causes {
		if errors.Is(err, cause.err) {
			return &Error{cause.code, err.Error(), cause.hint}
		}
	}
	return &Error{CodeInternal, err.Error(), "see the log of the process that holds the store"}
}

func invalid(format string, args ...any) *Error {
	return &Error{CodeInvalid, fmt.Sprintf(format, args...), "/v1/openapi.json describes every request"}
}

func writeError(w http.ResponseWriter, e *Error) {
	header := w.Header()
	header.Del("Content-Disposition")
	switch e.Code {
	case CodeBusy, CodeUnavailable:
		header.Set("Retry-After", "1")
	case CodeUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	}
	setType(w, jsonType)
	w.WriteHeader(statuses[e.Code])
	_ = newJSONEncoder(w).Encode(failure{e}) // the client has gone
}
