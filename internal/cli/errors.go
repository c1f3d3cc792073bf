package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"example.com/percolator/observers/api"
	"example.com/percolator/percolator"
	"example.com/percolator/store/pebblestore"
)

func failed(hint, format string, args ...any) error {
	return &api.Exit{Status: api.StatusFailed, Cause: fmt.Errorf(format, args...), Hint: hint}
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
	if err == nil || errors.Is(err, api.ErrOutputClosed) {
		return api.StatusDone
	}
	e := &api.Exit{Status: api.StatusFailed, Cause: err}
	if known, ok := errors.AsType[*api.Exit](err); ok {
		e = known
	} else if failure, ok := errors.AsType[*api.Error](err); ok {
		e.Hint = failure.Hint
	} else if errors.Is(err, context.Canceled) {
		e.Cause, e.Hint = errors.New("interrupted"), "what was acknowledged is kept, and 'percolator wait' finishes any open job"
	} else if !a.started {
		e.Status = api.StatusUsage
	}
	if e.Cause == nil {
		return e.Status
	}
	for _, h := range hints {
		if e.Hint == "" && errors.Is(e.Cause, h.err) {
			e.Hint = h.hint
		}
	}
	if e.Hint == "" {
		e.Hint = "see '" + cmd.CommandPath() + " --help'"
	}
	message := printable(userinfo.ReplaceAllString(strings.TrimSpace(e.Cause.Error()), "://"))
	if a.started && cmd.Name() == "serve" && a.config.Log.Format == "json" {
		// All that a daemon writes here is its log.
		a.log.Error(message, "hint", e.Hint)
		return e.Status
	}
	note("%s %s", paint(api.Red, "error:"), message)
	note("%s %s", paint(api.Yellow, "hint:"), printable(e.Hint))
	return e.Status
}
