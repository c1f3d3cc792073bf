package pebblestore

import (
	"errors"
	"path"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// untilFatal returns the fault that stops run, whose store stays frozen.
func untilFatal(t *testing.T, fsys vfs.FS, run func(Options) error) error {
	t.Helper()
	faults, ended := make(chan error), make(chan error, 1)
	go func() {
		ended <- run(Options{FS: fsys, CacheBytes: 1 << 20, Fatal: func(err error) {
			faults <- err
			select {}
		}})
	}()
	select {
	case fault := <-faults:
		return fault
	case err := <-ended:
		t.Fatalf("Fatal was not called, and the work ended with %v", err)
		return nil
	}
}

func TestDiskFaultsAreFatalAndLoseNothing(t *testing.T) {
	for _, test := range []struct {
		name, files string
		op          errorfs.OpKind
		fault       syscall.Errno
	}{
		{"write log", logFiles, errorfs.OpFileWrite, syscall.ENOSPC},
		{"sync log", logFiles, errorfs.OpFileSyncData, syscall.EIO},
		{"create log", logFiles, errorfs.OpCreate, syscall.ENOSPC},
		{"create table", tableFiles, errorfs.OpCreate, syscall.ENOSPC},
		{"write table", tableFiles, errorfs.OpFileWrite, syscall.ENOSPC},
		{"sync table", tableFiles, errorfs.OpFileSyncData, syscall.EIO},
		{"write blob file", blobFiles, errorfs.OpFileWrite, syscall.ENOSPC},
		{"write manifest", manifestFiles, errorfs.OpFileWrite, syscall.ENOSPC},
		{"sync manifest", manifestFiles, errorfs.OpFileSync, syscall.EIO},
		{"create seal", sealFile, errorfs.OpCreate, syscall.ENOSPC},
		{"sync folder", "store", errorfs.OpFileSync, syscall.EIO},
	} {
		t.Run(test.name, func(t *testing.T) {
			var promised progress
			disk := vfs.NewCrashableMem()
			failing := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
				if promised.commits.Load() > 0 && op.Kind == test.op && matches(path.Base(op.Path), test.files) {
					return test.fault
				}
				return nil
			}))
			fault := untilFatal(t, failing, func(o Options) error { return work(t, o, &promised) })
			if !errors.Is(fault, test.fault) {
				t.Errorf("Fatal got %q, which does not name the cause", fault)
			}
			wantPrefix(t, disk.CrashClone(vfs.CrashCloneCfg{}), nested, int(promised.commits.Load()))
		})
	}
}

func TestBackgroundReadFaultIsFatal(t *testing.T) {
	var failing atomic.Bool
	disk := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if failing.Load() && op.Kind == errorfs.OpFileReadAt {
			return syscall.EIO
		}
		return nil
	}))
	fault := untilFatal(t, disk, func(o Options) error {
		s, err := o.Open(nested)
		failing.Store(true)
		// Nothing here reads, but tables that overlap must be compacted.
		for n := 1; err == nil && n < 1000; n++ {
			err = errors.Join(commitEntry(s, n), s.db.Flush())
		}
		return err
	})
	if !strings.Contains(fault.Error(), syscall.EIO.Error()) {
		t.Errorf("Fatal got %q, which does not name the cause", fault)
	}
}
