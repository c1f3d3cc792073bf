package percolator

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"example.com/percolator/percolator/wire"
	"example.com/percolator/store"
)

// A backup is a zstd stream: a line that names the format, then cells, each after
// its length. The first has no key and carries the snapshot's timestamp, and a
// length of zero ends the stream.
const backupHeader = "percolator backup %d\n"

// restoringKey marks a store that holds only part of a backup.
const restoringKey = "r"

// ErrNotEmpty means that [Restore] was given a store that is in use.
var ErrNotEmpty = errors.New("the store is not empty; restore never overwrites one")

type backupCell struct {
	key string
	cellVersion
}

func (b *backupCell) Wire(c *wire.Codec) {
	wire.String(c, &b.key)
	wire.Int(c, &b.commit)
	wire.String(c, &b.value)
}

// Backup writes one snapshot of every table, with the work that is pending.
// Any kind of store can restore it.
func (db *DB) Backup(ctx context.Context, w io.Writer) error {
	compressor, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(compressor)
	// A bufio.Writer keeps its first error.
	put := func(cell backupCell) error {
		encoded := wire.Encode(&cell)
		_, _ = out.Write(binary.AppendUvarint(nil, uint64(len(encoded))))
		_, err := out.Write(encoded)
		return err
	}
	err = db.View(ctx, func(s *Snapshot) error {
		fmt.Fprintf(out, backupHeader, store.FormatVersion)
		err := put(backupCell{cellVersion: cellVersion{commit: s.ts}})
		for key, v := range s.scanStored(allCells) {
			if err = put(backupCell{key, v}); err != nil {
				break
			}
		}
		return err
	})
	if err == nil {
		err = errors.Join(out.WriteByte(0), out.Flush())
	}
	return errors.Join(err, compressor.Close())
}

// Restore fills an empty store, on which no DB is open, from a backup.
// If it fails, [Open] refuses the store until another Restore succeeds.
// Open migrates what an older release backed up.
func Restore(ctx context.Context, st store.Store, r io.Reader) error {
	decompressor, err := zstd.NewReader(r)
	if err != nil {
		return err
	}
	defer decompressor.Close()
	in := bufio.NewReader(decompressor)
	var format int
	if _, err := fmt.Fscanf(in, backupHeader, &format); err != nil {
		return fmt.Errorf("not a Percolator backup: %w", err)
	}
	if format > store.FormatVersion {
		return fmt.Errorf("%w: the backup has version %d and this program reads up to %d", store.ErrFormat, format, store.FormatVersion)
	}
	if err := beginRestore(ctx, st); err != nil {
		return err
	}
	if err := restoreCells(ctx, st, in); err != nil {
		return err
	}
	if err := deleteAll(ctx, st, []string{restoringKey}); err != nil {
		return err
	}
	return st.Sync(ctx)
}

var errHalfRestored = errors.New("the store holds an unfinished restore; restore it again")

func checkRestored(ctx context.Context, st store.Store) error {
	marks, err := get(ctx, st, []string{restoringKey})
	if err == nil && marks[0].Value != nil {
		return errHalfRestored
	}
	return err
}

// checkUnused passes a store that has only been opened and closed.
func checkUnused(ctx context.Context, st store.Store) error {
	format, registry := Table(formatTable), Table(registryTable)
	for _, r := range []Range{
		{lo: allCells.lo, hi: format.lo}, {lo: format.hi, hi: registry.lo}, {lo: registry.hi, hi: allCells.hi},
		{lo: leasePrefix, hi: successor(leasePrefix)},
	} {
		records, _, err := st.Scan(ctx, r.lo, r.hi, 1)
		if err != nil {
			return err
		}
		if len(records) > 0 {
			return ErrNotEmpty
		}
	}
	return nil
}

// beginRestore empties and marks a store that is unused, or marked already.
func beginRestore(ctx context.Context, st store.Store) error {
	err := checkRestored(ctx, st)
	if err == nil {
		err = checkUnused(ctx, st)
	}
	if err != nil && !errors.Is(err, errHalfRestored) {
		return err
	}
	if _, err := store.RaiseFormat(ctx, st); err != nil {
		return err
	}
	err = scanAll(ctx, st, "\x01", "\xff", func(records []store.Record) error {
		var keys []string
		for _, r := range records {
			if r.Key != restoringKey {
				keys = append(keys, r.Key)
			}
		}
		return deleteAll(ctx, st, keys)
	})
	if err == nil {
		_, err = apply(ctx, st, []store.Write{{Key: restoringKey, Value: []byte{1}, Blind: true}})
	}
	return err
}

func restoreCells(ctx context.Context, st store.Store, in *bufio.Reader) error {
	first, err := readBackupCell(in)
	if err != nil || first == nil {
		return errors.Join(wire.ErrMalformed, err)
	}
	// Cells keep their timestamps, which acks refer to, so new ones must be higher.
	start, err := st.Timestamps(ctx, uint64(first.commit)+1)
	if err != nil {
		return err
	}
	_, exclusive := st.(store.Exclusive)
	var memory arena
	batch, size := chunker{start: Timestamp(start), shared: !exclusive}, 0
	for {
		cell, err := readBackupCell(in)
		if err != nil {
			return err
		}
		if cell != nil {
			record := head{write: Write{Commit: cell.commit, Start: batch.start, Data: batch.data(cell.value)}}.encode()
			if exclusive {
				record = stamp(encodePlain(&memory, cell.value), cell.commit)
			}
			batch.writes = append(batch.writes, store.Write{Key: cell.key, Value: record, Blind: true})
			size += len(cell.key) + len(cell.value)
		}
		if cell == nil || size >= batchBytes {
			if _, err := apply(ctx, st, batch.writes); err != nil || cell == nil {
				return err
			}
			batch.writes, size = nil, 0
		}
	}
}

// readBackupCell returns nil at the end of a whole backup.
func readBackupCell(in *bufio.Reader) (cell *backupCell, err error) {
	size, err := binary.ReadUvarint(in)
	switch {
	case err != nil:
	case size > 2*MaxValue:
		err = wire.ErrMalformed
	case size == 0:
		// Reading to the end checks the stream's checksum.
		_, err = io.Copy(io.Discard, in)
	default:
		encoded := make([]byte, size)
		if _, err = io.ReadFull(in, encoded); err == nil {
			cell = &backupCell{}
			err = wire.DecodeExact(encoded, cell)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the backup is damaged or cut short: %w", err)
	}
	return cell, nil
}
