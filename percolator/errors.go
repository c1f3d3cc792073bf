package percolator

import (
	"errors"
	"fmt"
)

var (
	// ErrConflict matches every [ConflictError].
	ErrConflict = errors.New("transaction conflict")
	// ErrUnknownOutcome means that a commit may or may not have taken effect.
	// After any other error, it has not.
	ErrUnknownOutcome = errors.New("the outcome of the commit is unknown")
	// ErrExpired means that a snapshot stalled until the versions that it needs were given up.
	ErrExpired = errors.New("the snapshot has expired")
	// ErrTooLarge means that a name, a value or a transaction is past its limit.
	ErrTooLarge = errors.New("too large")
	// ErrParked means that work has ended, but with rows on which an observer kept failing.
	ErrParked = errors.New("an observer keeps failing")
	// ErrClosed means that the DB is closed, or that a snapshot was used after its function returned.
	ErrClosed = errors.New("use after close")

	errStaleRead = fmt.Errorf("%w: a cell that the observer read has changed", ErrConflict)
	errHalted    = errors.New("the store failed during a commit, so the DB must be opened again")
)

// ConflictError means that another transaction got to Cell first.
type ConflictError struct{ Cell Cell }

func (e *ConflictError) Error() string { return fmt.Sprintf("%v on %v", ErrConflict, e.Cell) }

// Is makes the error match [ErrConflict].
func (e *ConflictError) Is(target error) bool { return target == ErrConflict }

func conflictOn(key string) error { return &ConflictError{cellOf(key)} }

// storeError marks a failure of the store, which is no observer's fault and may pass.
type storeError struct{ error }

func (e storeError) Unwrap() error { return e.error }

func isStoreError(err error) bool { return errors.As(err, new(storeError)) }
