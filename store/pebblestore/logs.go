package pebblestore

import (
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// logKeeper holds back the removal of old logs until a new one is durable. Pebble
// opens a store the other way round, and a crash in between would leave it with no
// log, which [checkComplete] could not tell from a log that was lost.
type logKeeper struct {
	vfs.FS
	created chan struct{}
}

func keepOneLog(options *pebble.Options) {
	keeper := logKeeper{options.FS, make(chan struct{})}
	release := sync.OnceFunc(func() { close(keeper.created) })
	options.FS = keeper
	options.EventListener.WALCreated = func(pebble.WALCreateInfo) { release() }
}

// Remove may wait, since Pebble removes logs in the background.
func (k logKeeper) Remove(name string) error {
	if matches(k.PathBase(name), logFiles) {
		<-k.created
	}
	return k.FS.Remove(name)
}
