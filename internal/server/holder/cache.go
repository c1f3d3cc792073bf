package holder

import (
	"path/filepath"

	"example.com/percolator/config"
)

// CacheDir readies the data directory, and returns a path in it for files that can be made again.
func CacheDir(cfg config.Config, name string) (string, error) {
	return filepath.Join(cfg.Data, cacheName, name), prepare(cfg)
}
