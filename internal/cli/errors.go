package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"example.com/percolator/internal/server"
	"example.com/percolator/percolator"
	"example.com/percolator/store/pebblestore"
)

// The exit statuses.
const (
	statusDone = iota
	statusFailed
	statusUsage
	statusBroken
)

// exit is an error with its status and hint. With no cause, nothing is printed.
type exit struct {
	status int
	cause  error
	hint   string
}

func (e *exit) Error() string { return fmt.Sprint(e.cause) }

func failed(hint, format string, args ...any) error {
	return &exit{statusFailed, fmt.Errorf(format, args...), hint}
}

func usage(format string, args ...any) error {
	return &exit{status: statusUsage, cause: fmt.Errorf(format, args...)}
}

var hints = []struct {
	err  error
	hint string
}{
	{pebblestore.ErrNotStore, "give --data a new or empty folder"},
	{pebblestore.ErrDamaged, "restore a backup into a new folder, or ingest the seeds again there"},
	{pebblestore.ErrLocked, "restore into a new folder with --data"},
	{percolator.ErrNotEmpty, "restore into a new folder with --data, or a new database with --store"},
	{fs.ErrNotExist, "check the path"},
	{fs.ErrPermission, "run the command as the user who owns the file"},
}

// userinfo matches the credentials in a URL that a message echoes from the command line.
var userinfo = regexp.MustCompile(`://[^/\s"]*@`)

// report prints err with a hint, and returns the exit status.
func (a *app) report(cmd *cobra.Command, err error) int {
	if err == nil || errors.Is(err, errClosedPipe) {
		return statusDone
	}
	e := &exit{status: statusFailed, cause: err}
	if known, ok := errors.AsType[*exit](err); ok {
		e = known
	} else if api, ok := errors.AsType[*server.Error](err); ok {
		e.hint = api.Hint
	} else if errors.Is(err, context.Canceled) {
		e.cause, e.hint = errors.New("interrupted"), "what was acknowledged is kept, and 'percolator wait' finishes any open job"
	} else if !a.started {
		e.status = statusUsage
	}
	if e.cause == nil {
		return e.status
	}
	for _, h := range hints {
		if e.hint == "" && errors.Is(e.cause, h.err) {
			e.hint = h.hint
		}
	}
	if e.hint == "" {
		e.hint = "see '" + cmd.CommandPath() + " --help'"
	}
	a.note("%s %s", paint(red, "error:"), printable(userinfo.ReplaceAllString(strings.TrimSpace(e.cause.Error()), "://")))
	a.note("%s %s", paint(yellow, "hint:"), printable(e.hint))
	return e.status
}
