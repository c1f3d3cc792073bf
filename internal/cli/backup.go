package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"example.com/percolator/internal/server"
	"example.com/percolator/internal/server/holder"
	"example.com/percolator/observers/api"
)

func completeFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

func (a *app) backup() *cobra.Command {
	return a.command(&cobra.Command{
		Use:               "backup DEST",
		Short:             "Write a consistent copy of the store to a new file",
		Long:              "Write one snapshot of the store, open jobs included, to a new file. Crawling may go on meanwhile.",
		Example:           "  percolator backup index.backup",
		Args:              exactly(1),
		ValidArgsFunction: completeFiles,
	}, func(ctx context.Context, args []string) error {
		err := createFile(args[0], func(w io.Writer) error { return server.Backup.Copy(ctx, a, api.None{}, w) })
		if err == nil {
			a.Note("Wrote %s.", api.Inline(args[0]))
		}
		return err
	})
}

func (a *app) restore() *cobra.Command {
	return a.command(&cobra.Command{
		Use:   "restore SRC",
		Short: "Fill an empty store from a backup",
		Long:  "Fill an empty store, of either kind, from a backup. It never overwrites an index.",
		Example: `  percolator restore index.backup --data ~/new-index
  percolator restore index.backup --store mongodb://db.example.com/percolator`,
		Args:              exactly(1),
		ValidArgsFunction: completeFiles,
	}, func(ctx context.Context, args []string) error {
		backup, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer backup.Close()
		if err := holder.Restore(ctx, a.config, backup); err != nil {
			return fmt.Errorf("restore %s: %w", args[0], err)
		}
		a.Note("Restored %s.", api.Inline(args[0]))
		return nil
	})
}

// createFile makes a new file for its owner alone. It appears whole and durable, or not at all.
func createFile(name string, fill func(io.Writer) error) error {
	if err := checkAbsent(name); err != nil {
		return err
	}
	dir := filepath.Dir(name)
	draft, err := os.CreateTemp(dir, "."+filepath.Base(name)+".partial-")
	if err != nil {
		return fmt.Errorf("write %s: %w", name, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(fill(draft), draft.Sync(), draft.Close(), checkAbsent(name)); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), name); err != nil || runtime.GOOS == "windows" { // which cannot sync a folder
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func checkAbsent(name string) error {
	switch _, err := os.Lstat(name); {
	case err == nil:
		return failed("name a file that is not there yet", "%s exists, and backup never overwrites", name)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return nil
}
