//go:build !unix

package localcluster

import "errors"

// Pause returns [errors.ErrUnsupported] on this system.
func (s *Server) Pause() error { return errors.ErrUnsupported }

// Resume returns [errors.ErrUnsupported] on this system.
func (s *Server) Resume() error { return errors.ErrUnsupported }
