// Package cli is the percolator command. Its commands call the API, in this
// process or in the one that holds the store, and print what it answers.
package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/percolator/config"
	"example.com/percolator/internal/server"
	"example.com/percolator/internal/server/holder"
	"example.com/percolator/observers"
	"example.com/percolator/observers/api"
	"example.com/percolator/observers/page"
)

// app is one run of the command.
type app struct {
	*output
	features   []*page.Feature
	configFile string
	json       bool
	format     api.Format

	// These are set once the command line has been accepted.
	started bool
	config  config.Config
	log     *slog.Logger
	session *holder.Session
	server.Client
	temporary string // a data directory to delete
}

// Run runs the command that args name, as the whole work of the process, and returns its exit status.
func Run(ctx context.Context, features []*page.Feature, args ...string) int {
	tuneCollector()
	// A closed pipe must not kill a process that serves others.
	signal.Ignore(syscall.SIGPIPE)
	ctx, restore := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer restore()
	context.AfterFunc(ctx, restore) // a second signal kills

	a := &app{output: newOutput(ctx), features: observers.Features(features...)}
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	// Whoever reads the output must see its end before this process waits for its clients.
	if closeErr := a.close(); err == nil {
		err = closeErr
	}
	status := a.report(cmd, err)
	if a.temporary != "" {
		defer os.RemoveAll(a.temporary)
	}
	if a.session != nil {
		if err := a.session.Close(ctx); err != nil {
			return a.report(cmd, err)
		}
	}
	return status
}

func (a *app) root() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "percolator",
		Short: "Keep a live index of web sites: their pages, links and fingerprints",
		Example: `  percolator ingest https://example.com/
  percolator fingerprint https://example.com/
  percolator broken
  percolator serve`,
		Version:       server.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		// The library's message repeats the value, which may be a URL with a password.
		if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
			return api.Usage("--%s: %w", bad.GetFlag().Name, bad.Unwrap())
		}
		return err
	})
	flags := root.PersistentFlags()
	flags.String("data", "", "the data `DIR` (default: percolator in the user's data directory)")
	flags.String("store", "", "a mongodb:// `URI`, in place of the store in the data directory")
	flags.StringVar(&a.configFile, "config", "", "the settings `FILE` (default: config.yaml in the data directory)")
	flags.BoolVar(&a.json, "json", false, "print JSON, and lists as JSON Lines")

	titles := map[api.Group]string{api.GroupCrawl: "Crawl", api.GroupPage: "Ask about a page", api.GroupReport: "Report", api.GroupOperate: "Operate"}
	for _, group := range []api.Group{api.GroupCrawl, api.GroupPage, api.GroupReport, api.GroupOperate} {
		root.AddGroup(&cobra.Group{ID: titles[group], Title: titles[group] + ":"})
	}
	add := func(group api.Group, commands ...*cobra.Command) {
		for _, cmd := range commands {
			cmd.GroupID = titles[group]
			root.AddCommand(cmd)
		}
	}
	own := []server.Operation{a.ingest(server.SiteFlags(a.features)), a.refresh(), a.stopCrawl(), a.wait(), a.forget(), a.cat(), a.check(), search, status, verify, inspect, demo}
	for _, d := range declare(append(own, server.Operations(a.features)...)) {
		add(d.lead().Group, a.declaredCommand(d))
	}
	// These work on the process and its files, more than on the index.
	add(api.GroupCrawl, a.serve())
	add(api.GroupOperate, a.backup(), a.restore(), a.settings(), a.version())
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		// A command that cannot run answers any argument with its help, and status 0.
		completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	return root
}

// command completes cmd with an action that runs once the settings are loaded.
func (a *app) command(cmd *cobra.Command, action func(ctx context.Context, args []string) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = exactly(0)
	}
	if cmd.ValidArgs == nil && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.start(cmd, false); err != nil {
			return err
		}
		return action(cmd.Context(), args)
	}
	return cmd
}

func (a *app) start(cmd *cobra.Command, temporary bool) (err error) {
	if a.started {
		return nil
	}
	for _, name := range []string{"data", "store"} {
		// Most likely an unset shell variable, which must not lead to the default index.
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return errors.New("--" + name + " is empty")
		}
	}
	a.config, err = config.Load(a.configFile, settingFlags(cmd))
	if err != nil {
		return &api.Exit{Status: api.StatusUsage, Cause: err, Hint: "docs/settings.md lists the settings, and 'percolator config' shows those in force"}
	}
	if temporary && !cmd.Flag("data").Changed && !cmd.Flag("store").Changed {
		a.temporary, err = os.MkdirTemp("", "percolator-")
		if err != nil {
			return err
		}
		a.config.Data, a.config.Store = a.temporary, ""
	}
	a.config.Data, err = filepath.Abs(a.config.Data)
	if err != nil {
		return err
	}
	var level slog.Level
	if err := level.UnmarshalText([]byte(a.config.Log.Level)); err != nil {
		return err
	}
	options := &slog.HandlerOptions{Level: level}
	a.log = slog.New(slog.NewTextHandler(os.Stderr, options))
	if a.config.Log.Format == "json" {
		a.log = slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	slog.SetDefault(a.log) // for the libraries that use the package log
	a.session = holder.NewSession(a.config, a.log, a.features)
	a.Client, a.started = a.session.Dial, true
	return nil
}
