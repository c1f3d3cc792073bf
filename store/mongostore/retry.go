package mongostore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"
)

const (
	// connectTimeout is how long a server may take to answer at all.
	connectTimeout = 4 * time.Second
	// attemptTimeout gives up on a server that hangs with its sockets open.
	attemptTimeout = 10 * time.Second
	// patience is how long retries go on.
	patience = time.Minute
)

// The server's error codes.
const (
	codeBadValue             = 2
	codeUnauthorized         = 13
	codeAuthenticationFailed = 18
	codeInvalidNamespace     = 73
	codeDuplicateKey         = 11000
)

// retry runs an operation that is safe to repeat until it succeeds. An election
// shows as any of dozens of errors, so it is the hopeless ones that are listed.
func retry(ctx context.Context, operation func(context.Context) error) error {
	start := time.Now()
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		attempt, cancel := context.WithTimeout(ctx, attemptTimeout)
		err := operation(attempt)
		cancel()
		if err == nil || errors.Is(err, mongo.ErrClientDisconnected) ||
			hasCode(err, codeBadValue, codeUnauthorized, codeAuthenticationFailed, codeInvalidNamespace) {
			return err
		}
		if time.Since(start) > patience {
			return fmt.Errorf("MongoDB still fails after %v: %w", patience, err)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func hasCode(err error, codes ...int) bool {
	return slices.ContainsFunc(mongo.ErrorCodes(err), func(code int) bool { return slices.Contains(codes, code) })
}
