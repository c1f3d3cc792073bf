// Package webtest holds the assertions that the tests of the web packages share.
package webtest

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// Equal fails the test unless got and want are deeply equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

// ErrorHas fails the test unless the message of err holds want.
func ErrorHas(t testing.TB, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

// Must returns value, or panics with err.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// SuitePath returns a path among the public test suites, which are not part of the repository.
func SuitePath(t *testing.T, name string) string {
	dir := os.Getenv("PERCOLATOR_SUITES")
	if dir == "" {
		t.Skip("PERCOLATOR_SUITES is not set")
	}
	return filepath.Join(dir, name)
}
