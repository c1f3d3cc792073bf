package pebblestore

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/atomicfs"
)

// The seal is a marker file whose name holds the length and checksum of the synced
// part of the manifest. Pebble takes any damage in a manifest for a tail torn by a
// crash: it would open the store as it was before that point, and delete every
// table written since. The seal tells the two apart.
const (
	sealMarker = "percolator"
	sealFormat = "%d-%x" // follows the manifest's name and a dot
)

// tally is the length and checksum of what was written to it.
type tally struct {
	length   int64
	checksum uint32
}

func (t *tally) Write(p []byte) (int, error) {
	t.length += int64(len(p))
	t.checksum = crc32.Update(t.checksum, crc32.IEEETable, p)
	return len(p), nil
}

// sealedManifest moves the seal each time that it is synced.
type sealedManifest struct {
	vfs.File
	name    string
	seal    *atomicfs.Marker
	written tally
}

func (m *sealedManifest) Write(p []byte) (int, error) {
	_, _ = m.written.Write(p) // first, since a vfs.File may change p
	return m.File.Write(p)
}

func (m *sealedManifest) Sync() error {
	if err := m.File.Sync(); err != nil {
		return err
	}
	return m.seal.Move(m.name + "." + fmt.Sprintf(sealFormat, m.written.length, m.written.checksum))
}

// checkSeal refuses a manifest that has lost anything that was synced.
func checkSeal(fsys vfs.FS, dir, seal string) error {
	name, err := atomicfs.ReadMarker(fsys, dir, "manifest")
	if err != nil {
		return err
	}
	figures, current := strings.CutPrefix(seal, name+".")
	if !current {
		return nil // the store is new, or crashed just before moving to a new manifest
	}
	var want, got tally
	if _, err := fmt.Sscanf(figures, sealFormat, &want.length, &want.checksum); err != nil {
		return fmt.Errorf("%w: the file marker.%s.* was renamed", ErrDamaged, sealMarker)
	}
	manifest, err := fsys.Open(fsys.PathJoin(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s is missing", ErrDamaged, name)
	} else if err != nil {
		return err
	}
	defer manifest.Close()
	if _, err := io.Copy(&got, io.LimitReader(manifest, want.length)); err != nil {
		return err
	}
	if got != want {
		return fmt.Errorf("%w: %s was changed or cut short", ErrDamaged, name)
	}
	return nil
}
