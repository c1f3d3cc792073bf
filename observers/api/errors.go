package api

import "fmt"

// Code is the kind of an [Error]. It decides the HTTP status.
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

// Error is the one shape in which an operation fails. A command prints it and exits with 1.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an error whose hint tells the user what to do next.
func Errorf(code Code, hint, format string, args ...any) *Error {
	return &Error{code, fmt.Sprintf(format, args...), hint}
}

// Invalid returns the error for a request that makes no sense whatever the index holds.
func Invalid(format string, args ...any) *Error {
	return Errorf(CodeInvalid, "/v1/openapi.json describes every request", format, args...)
}

// Failure is the body of a failed request, and the last line of a failed stream.
type Failure struct {
	Error *Error `json:"error"`
}

// failurePrefix begins an encoded [Failure]. No record does, in JSON or in CSV.
const failurePrefix = `{"error":{"code":`
