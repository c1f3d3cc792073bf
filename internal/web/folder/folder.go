// Package folder answers requests from a folder on disk, as a static host would. It reads nothing outside the folder.
package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"example.com/percolator/internal/web/urlkey"
)

// File is one file as it was when the folder was opened.
type File struct {
	Name string // relative to the folder, with slashes
	Size int64
	// Changed differs after any write, even one that puts back the file's date.
	Changed int64
	// Refused says why a symbolic link is not followed.
	Refused string
}

// IsPage reports whether the file is HTML.
func (f File) IsPage() bool { return f.Refused == "" && mediaType(f.Name) != "" }

func mediaType(name string) string {
	switch strings.ToLower(path.Ext(name)) {
	case ".html", ".htm":
		return "text/html"
	case ".xhtml":
		return "application/xhtml+xml"
	}
	return ""
}

// Folder is a site on disk. Names are matched exactly, as a server does, even where the file system ignores case.
type Folder struct {
	// Files are in order of name.
	Files []File
	base  string
	root  *os.Root
}

// Open lists a folder whose URL is base, a key that ends in a slash.
func Open(dir, base string) (*Folder, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{base: base, root: root}
	if err := f.list(".", true); err != nil {
		return nil, errors.Join(err, root.Close())
	}
	slices.SortFunc(f.Files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return f, nil
}

// Close closes the folder.
func (f *Folder) Close() error { return f.root.Close() }

// FS returns the folder's files.
func (f *Folder) FS() fs.FS { return f.root.FS() }

// list follows a link to a directory only if no other led to dir, so that loops end.
func (f *Folder) list(dir string, followLinks bool) error {
	opened, err := f.root.Open(dir)
	if err != nil {
		return err
	}
	entries, err := opened.Readdir(-1)
	if err := errors.Join(err, opened.Close()); err != nil {
		return err
	}
	for _, info := range entries {
		name, isLink := path.Join(dir, info.Name()), info.Mode()&fs.ModeSymlink != 0
		if isLink {
			if info, err = f.root.Stat(name); err != nil {
				f.Files = append(f.Files, File{Name: name, Refused: "it is a symbolic link to nothing in the folder"})
				continue
			}
		}
		switch {
		case info.Mode().IsRegular():
			f.Files = append(f.Files, File{Name: name, Size: info.Size(), Changed: changeTime(info)})
		case info.IsDir() && info.Name() != ".git" && (followLinks || !isLink):
			if err := f.list(name, followLinks && !isLink); err != nil {
				return err
			}
		}
	}
	return nil
}

const index = "index.html"

// URL returns the one key at which a file is served. Its other spellings redirect to that.
func (f *Folder) URL(name string) string {
	if path.Base(name) == index {
		name = strings.TrimSuffix(name, index)
	}
	ref := []byte("./")
	for _, c := range []byte(name) {
		if c <= ' ' || c >= 0x7f || strings.IndexByte(`%?#\`, c) >= 0 {
			ref = fmt.Appendf(ref, "%%%02X", c)
		} else {
			ref = append(ref, c)
		}
	}
	key, _ := urlkey.Resolve(f.base, string(ref))
	return cmp.Or(key, f.base+string(ref[2:]))
}

// Has reports whether a key is one that the folder answers for.
func (f *Folder) Has(key string) bool {
	key, _, _ = strings.Cut(key, "?")
	return strings.HasPrefix(key+"/", f.base)
}

// Find returns the file that a key of the folder's leads to.
func (f *Folder) Find(key string) (File, bool) {
	key, _, _ = strings.Cut(key, "?")
	rest := urlkey.PercentDecode(key[len(f.base)-1:])
	name := path.Clean("/" + rest)[1:]
	names := []string{name, name + ".html", path.Join(name, index)}
	if name == "" || strings.HasSuffix(rest, "/") {
		names = names[2:]
	}
	for _, name := range names {
		if i, found := slices.BinarySearchFunc(f.Files, name, func(f File, name string) int { return strings.Compare(f.Name, name) }); found {
			return f.Files[i], true
		}
	}
	return File{}, false
}
