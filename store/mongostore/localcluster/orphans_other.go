//go:build !linux

package localcluster

import (
	"os"
	"os/exec"
)

func tieToParent(*exec.Cmd) {}

func removeLater(dir string) func() error {
	return func() error { return os.RemoveAll(dir) }
}
