package localcluster

import (
	"os"
	"os/exec"
	"syscall"
)

// tieToParent has the kernel kill the child when this process ends. A group of
// its own keeps Ctrl-C from reaching it first.
func tieToParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// removeLater returns a function that removes dir. Should this process die before
// calling it, a shell that waits on a pipe does so, once the servers have died too.
func removeLater(dir string) func() error {
	janitor := exec.Command("sh", "-c", `read -r _; sleep 1; rm -rf -- "$0"`, dir)
	janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, err := janitor.StdinPipe()
	if err == nil {
		err = janitor.Start()
	}
	return func() error {
		if err == nil {
			_ = janitor.Process.Kill()
			_ = janitor.Wait()
		}
		return os.RemoveAll(dir)
	}
}
