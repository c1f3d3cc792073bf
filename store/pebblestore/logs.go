package pebblestore

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/atomicfs"
)

// logMarker has the number of the newest log. Pebble would go on without that log, and without its commits.
const logMarker = "log"

func checkLog(fsys vfs.FS, dir, number string) error {
	if number == "" {
		return nil // the store is new
	}
	_, err := fsys.Stat(fsys.PathJoin(dir, number+".log"))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s.log is missing", ErrDamaged, number)
	}
	return err
}

// logKeeper holds back the removal of old logs until a new one is marked. Pebble
// opens a store the other way round, and a crash in between would look like a lost log.
type logKeeper struct {
	vfs.FS
	marked chan struct{}
}

func markLogs(options *pebble.Options, marker *atomicfs.Marker, halt *halt) {
	keeper := logKeeper{options.FS, make(chan struct{})}
	release := sync.OnceFunc(func() { close(keeper.marked) })
	options.FS = keeper
	options.EventListener.WALCreated = func(log pebble.WALCreateInfo) {
		halt.on(log.Err)
		halt.on(marker.Move(log.FileNum.String()))
		release()
	}
}

// Remove may wait, since Pebble removes logs in the background.
func (k logKeeper) Remove(name string) error {
	if matches(k.PathBase(name), logFiles) {
		<-k.marked
	}
	return k.FS.Remove(name)
}

// noSpareLogs deletes files as Pebble's default cleaner does. Pebble would keep up to five old
// logs to write over, each as large as a memtable, unless its cleaner has the mark of one that archives.
type noSpareLogs struct {
	pebble.DeleteCleaner
	archiverMark
}

// archiverMark sits one level down, so that only its unexported method is promoted.
type archiverMark struct{ pebble.ArchiveCleaner }
