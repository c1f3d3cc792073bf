//go:build unix

package localcluster

import "syscall"

// Pause freezes the server with SIGSTOP, which leaves its sockets open.
func (s *Server) Pause() error { return s.cmd.Process.Signal(syscall.SIGSTOP) }

// Resume undoes [Server.Pause].
func (s *Server) Resume() error { return s.cmd.Process.Signal(syscall.SIGCONT) }
