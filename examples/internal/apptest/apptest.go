// Package apptest runs an example program as a user would.
package apptest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/percolator/examples/internal/app"
)

// Session is a program with an empty data directory and an empty working directory.
type Session struct {
	t       *testing.T
	program app.Program
	data    string
}

// New starts a session.
func New(t *testing.T, program app.Program) Session {
	t.Chdir(t.TempDir())
	return Session{t, program, t.TempDir()}
}

// Save writes a file.
func (s Session) Save(path, content string) {
	s.t.Helper()
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		err = os.WriteFile(path, []byte(content), 0o600)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s Session) run(command string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = s.program.Main(s.t.Context(), append([]string{"--data", s.data}, strings.Fields(command)...), &out, &errs)
	return status, out.String(), errs.String()
}

// Prints expects a command to succeed with exactly these lines.
func (s Session) Prints(command string, lines ...string) {
	s.t.Helper()
	want := strings.Join(append(lines, ""), "\n")
	if status, stdout, stderr := s.run(command); status != 0 || stdout != want || stderr != "" {
		s.t.Errorf("%s: status %d, output %q, errors %q; want %q", command, status, stdout, stderr, want)
	}
}

// Fails expects a command to print nothing, and to end with a status and a message.
func (s Session) Fails(command string, want int, message string) {
	s.t.Helper()
	if status, stdout, stderr := s.run(command); status != want || stdout != "" || !strings.Contains(stderr, message) {
		s.t.Errorf("%.60s: status %d, output %q, errors %q; want %d and %q", command, status, stdout, stderr, want, message)
	}
}
