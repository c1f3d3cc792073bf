//go:build !linux && !darwin

package folder

import (
	"io/fs"
	"time"
)

// changeTime takes every file for changed, since a build may give all of them one date.
func changeTime(fs.FileInfo) int64 { return time.Now().UnixNano() }
