package holder

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/percolator/config"
	"example.com/percolator/observers/api"
)

// What the data directory holds.
const (
	storeName  = "store"
	cacheName  = "cache"
	socketName = "socket"
	tokenName  = "token"
	daemonName = "daemon.lock"
)

// prepare makes the data directory, and refuses a folder that is plainly something else.
func prepare(cfg config.Config) error {
	if err := os.MkdirAll(cfg.Data, 0o700); err != nil {
		return unusable("make the data directory: %v", err)
	}
	entries, err := os.ReadDir(cfg.Data)
	if err != nil {
		return unusable("read the data directory: %v", err)
	}
	expected := []string{socketName, daemonName, cacheName, "lost+found", ".DS_Store"}
	for _, file := range []string{cfg.File, cfg.TLS.Cert, cfg.TLS.Key, cfg.Fetch.CAFile} {
		expected = append(expected, filepath.Base(file))
	}
	stranger := ""
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == storeName && !entry.Type().IsRegular(), name == tokenName:
			return nil
		case !slices.Contains(expected, name) && !strings.HasPrefix(name, tokenName+"-"):
			stranger = name
		}
	}
	if stranger != "" {
		return unusable("%s holds other files, such as %q, and no store", cfg.Data, stranger)
	}
	return restrict(cfg.Data)
}

// restrict leaves the data directory to its owner alone.
func restrict(dir string) error {
	info, err := os.Stat(dir)
	if err == nil && info.Mode().Perm()&0o077 != 0 {
		err = os.Chmod(dir, 0o700)
	}
	if err != nil {
		return unusable("make the data directory private: %v", err)
	}
	return nil
}

func unusable(format string, args ...any) error {
	return &api.Error{Code: api.CodeInvalid, Message: fmt.Sprintf(format, args...), Hint: "give --data a new or empty folder of your own"}
}

// Token returns the API's token, which is made on first use.
func Token(cfg config.Config) (string, error) {
	if err := prepare(cfg); err != nil {
		return "", err
	}
	file := filepath.Join(cfg.Data, tokenName)
	stored, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		err = makeToken(file)
		if err == nil || errors.Is(err, fs.ErrExist) {
			stored, err = os.ReadFile(file)
		}
	}
	token := strings.TrimSpace(strings.TrimPrefix(string(stored), "\uFEFF"))
	if err == nil && len(token) < 16 {
		err = &api.Error{Code: api.CodeInvalid, Message: file + " holds fewer than 16 characters", Hint: "delete it to have a new token made"}
	}
	return token, err
}

// makeToken links a whole file into place, since daemons on a shared store may start together.
func makeToken(file string) error {
	draft, err := os.CreateTemp(filepath.Dir(file), tokenName+"-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = fmt.Fprintln(draft, rand.Text())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Link(draft.Name(), file)
}
