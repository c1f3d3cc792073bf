// Package config holds Percolator's settings. [Load] reads them from flags, PERCOLATOR_* variables
// and a file, in that order of precedence.
package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"example.com/percolator/internal/web/fetch"
)

// The values of Config.Commit.
const (
	OneStep  = "one-step"
	TwoPhase = "two-phase"
)

const day = 24 * time.Hour

// Config is every setting. [Default] states the defaults.
type Config struct {
	File string // the file that was read, if any

	Data        string        // the data directory
	Store       string        // a URI; empty means Pebble in Data/store
	Commit      string        // OneStep or TwoPhase
	Workers     int           // 0 leaves the number to the engine
	Cache       int64         // the store's cache, in bytes
	Lease       time.Duration // how long a silent owner's locks are respected
	SnapshotAge time.Duration // how long a snapshot stays readable

	Listen       string
	TLS          TLS
	BehindProxy  bool
	AllowedHosts []string
	Pprof        bool
	Log          Log

	Recrawl       Recrawl
	BrokenAfter   time.Duration // how long a passing failure lasts before the page is broken
	Hold          time.Duration // how long a site that has lost most of its pages keeps them
	FeedRetention time.Duration
	History       History

	Fetch  fetch.Options
	Render Render
}

// TLS names the PEM files with which the API is served.
type TLS struct{ Cert, Key string }

// Log says what is logged, and how.
type Log struct {
	Level  string // debug, info, warn or error
	Format string // text or json
}

// Recrawl bounds the time between two scheduled fetches of a page.
type Recrawl struct{ Min, Max time.Duration }

// Render says how pages are rendered.
type Render struct {
	Browser string // empty for the one on PATH
	Tabs    int
	Timeout time.Duration
}

// History says how long the old versions of pages are kept.
type History struct{ Retention time.Duration }

// Default returns the settings that hold when nothing is set.
func Default() Config {
	return Config{
		Data:          defaultData(),
		Commit:        OneStep,
		Cache:         256 << 20,
		Lease:         10 * time.Second,
		SnapshotAge:   10 * time.Minute,
		Listen:        "127.0.0.1:7468",
		Log:           Log{Level: "info", Format: "text"},
		Recrawl:       Recrawl{Min: 10 * time.Minute, Max: 7 * day},
		BrokenAfter:   7 * day,
		Hold:          day,
		FeedRetention: 30 * day,
		History:       History{Retention: 30 * day},
		Fetch:         fetch.DefaultOptions(),
		Render:        Render{Tabs: 2, Timeout: 30 * time.Second},
	}
}

// defaultData returns "" for a user who has no home directory.
func defaultData() string {
	dir := os.Getenv("XDG_DATA_HOME")
	home, _ := os.UserHomeDir()
	switch {
	case filepath.IsAbs(dir):
	case home == "":
		return ""
	case runtime.GOOS == "windows":
		dir = filepath.Join(home, "AppData", "Local")
	case runtime.GOOS == "darwin":
		dir = filepath.Join(home, "Library", "Application Support")
	default:
		dir = filepath.Join(home, ".local", "share")
	}
	return filepath.Join(dir, "percolator")
}

// Web returns the options for fetching.
func (c Config) Web() fetch.Options { return c.Fetch }

// validate checks what no single value shows.
func (c Config) validate() error {
	switch {
	case c.Data == "":
		return errors.New("there is no home directory to keep data in: set --data or PERCOLATOR_DATA")
	case c.Recrawl.Min > c.Recrawl.Max:
		return fmt.Errorf("recrawl.min (%s) is longer than recrawl.max (%s)", formatDuration(c.Recrawl.Min), formatDuration(c.Recrawl.Max))
	case (c.TLS.Cert == "") != (c.TLS.Key == ""):
		return errors.New("tls.cert and tls.key must be set together")
	}
	return c.Fetch.Validate()
}
