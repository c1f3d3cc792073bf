package holder

import (
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"example.com/percolator/config"
	"example.com/percolator/internal/server"
	"example.com/percolator/observers/api"
	"example.com/percolator/store"
	"example.com/percolator/store/mongostore"
	"example.com/percolator/store/pebblestore"
)

func shared(cfg config.Config) bool { return cfg.Store != "" }

// openStore fails with [pebblestore.ErrLocked] if another process is the holder.
func openStore(ctx context.Context, cfg config.Config) (store.Store, error) {
	if shared(cfg) {
		return openShared(ctx, cfg.Store)
	}
	if err := prepare(cfg); err != nil {
		return nil, err
	}
	st, err := pebblestore.Options{CacheBytes: cfg.Cache, Fatal: exitOnStoreFailure}.Open(filepath.Join(cfg.Data, storeName))
	if err != nil {
		return nil, err
	}
	if err := restrict(cfg.Data); err != nil {
		return nil, errors.Join(err, st.Close())
	}
	return st, nil
}

func exitOnStoreFailure(err error) {
	slog.Error("stopping, because the store failed", "error", err)
	os.Exit(api.StatusFailed)
}

func openShared(ctx context.Context, uri string) (store.Store, error) {
	direct := strings.HasPrefix(uri, "mongodb://")
	if !direct && !strings.HasPrefix(uri, "mongodb+srv://") {
		return nil, server.BadSetting("for a folder, use --data", "the store must be a mongodb:// or mongodb+srv:// URI")
	}
	st, err := mongostore.Open(ctx, uri)
	if err == nil {
		return st, nil
	}
	// Parsing an SRV URI asks DNS, whose failure may pass.
	if direct && options.Client().ApplyURI(uri).Validate() != nil {
		return nil, server.BadSetting("correct --store, or the setting store", "%w", err)
	}
	return nil, err
}

// checkCAFile tells a mistake in that setting from the other reasons for which an index may not open.
func checkCAFile(file string) error {
	if file == "" {
		return nil
	}
	const hint = "check the setting fetch.ca_file"
	pem, err := os.ReadFile(file)
	switch {
	case err != nil:
		return server.BadSetting(hint, "read the CA file: %w", err)
	case !x509.NewCertPool().AppendCertsFromPEM(pem):
		return server.BadSetting(hint, "the CA file %s holds no PEM certificate", file)
	}
	return nil
}
