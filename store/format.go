package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// FormatVersion numbers the layout of everything kept in a store.
const FormatVersion = 2

// FormatKey is the record that holds a store's format version, in decimal.
const FormatKey = "\x00format"

// ErrFormat means that a store holds data that this program cannot read.
var ErrFormat = errors.New("unsupported store format")

// CheckFormat stamps an empty store with [FormatVersion], and refuses one that
// has a newer version or holds another program's records. An older one keeps its
// stamp until [RaiseFormat].
func CheckFormat(ctx context.Context, st Store) error {
	// Scanning first keeps a racing opener's records from looking foreign:
	// it stamps the store before it writes them.
	records, _, err := st.Scan(ctx, "\x01", "\xff\xff", 1)
	if err != nil {
		return err
	}
	values, err := st.Get(ctx, []string{FormatKey})
	if err != nil {
		return err
	}
	if values[0] == nil {
		if len(records) > 0 {
			return fmt.Errorf("%w: it holds records but no Percolator format version", ErrFormat)
		}
		if _, err := st.Apply(ctx, []Write{{Key: FormatKey, Value: []byte(strconv.Itoa(FormatVersion))}}); err != nil {
			return err
		}
		return st.Sync(ctx)
	}
	return checkVersion(values[0])
}

func checkVersion(stamp []byte) error {
	if version, err := strconv.Atoi(string(stamp)); err != nil || version > FormatVersion {
		return fmt.Errorf("%w: the store has version %q and this program reads up to %d; use a newer release",
			ErrFormat, stamp, FormatVersion)
	}
	return nil
}

// RaiseFormat stamps an older store with [FormatVersion], durably, so that older
// programs refuse it. It reports whether the store was older.
func RaiseFormat(ctx context.Context, st Store) (raised bool, err error) {
	current := strconv.Itoa(FormatVersion)
	for {
		values, err := st.Get(ctx, []string{FormatKey})
		if err != nil || string(values[0]) == current {
			return raised, err
		}
		if values[0] != nil {
			if err := checkVersion(values[0]); err != nil {
				return false, err
			}
		}
		if _, err := st.Apply(ctx, []Write{{Key: FormatKey, Expect: values[0], Value: []byte(current)}}); err != nil {
			return false, err
		}
		if err := st.Sync(ctx); err != nil {
			return false, err
		}
		raised = true
	}
}
