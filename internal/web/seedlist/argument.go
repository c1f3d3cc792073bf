package seedlist

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"example.com/percolator/internal/web/urlkey"
)

// ParseArgument turns a seed on the command line into a key. It refuses a local folder or file,
// whose name would otherwise pass for a host.
func ParseArgument(typed string) (key string, err error) {
	path := strings.TrimPrefix(strings.TrimSpace(typed), "file://")
	info, err := os.Stat(path)
	if err != nil || urlkey.IsAbsolute(path) {
		return urlkey.Parse(typed)
	}
	advice := fmt.Sprintf("%q is a file, not a URL: use --file for a list of URLs, or `percolator check` on its folder for a page", path)
	if info.IsDir() {
		advice = fmt.Sprintf("%q is a folder, not a URL: use `percolator check` to check its links", path)
	}
	if key, err := urlkey.Parse(typed); err == nil {
		return "", fmt.Errorf("%s; if you meant the site, write %s", advice, key)
	}
	return "", errors.New(advice)
}
