package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
)

// FormatVersion numbers the layout of everything kept in a store.
const FormatVersion = 1

// FormatKey is the record that holds a store's format version, in decimal.
const FormatKey = "\x00format"

// ErrFormat means that a store holds data that this program cannot read.
var ErrFormat = errors.New("unsupported store format")

// CheckFormat stamps an empty store with [FormatVersion], and refuses one that
// has a newer version or holds another program's records.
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
	if version, err := strconv.Atoi(string(values[0])); err != nil || version > FormatVersion {
		return fmt.Errorf("%w: the store has version %q and this program reads up to %d; use a newer release",
			ErrFormat, values[0], FormatVersion)
	}
	return nil
}
