package wal

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

const progressInterval = 2 * time.Second

// openVerified reads every entry and returns the log's bounds. It opens Pebble read-only, because a
// normal open would flush what it could recover and then delete the damaged file, which would make
// repair impossible.
func openVerified(path string, mark position, opts Options) (db *pebble.DB, found bounds, err error) {
	defer func() {
		// Pebble panics on some malformed files.
		if cause := recover(); cause != nil {
			err = damaged(fmt.Sprint(cause))
		}
	}()
	pebbleOpts := pebbleOptions(opts, func(err error) { panic(err) }, new(logReuse))
	pebbleOpts.ReadOnly = true
	if db, err = pebble.Open(path, pebbleOpts); err != nil {
		return nil, bounds{}, asDamage(err)
	}
	if found, err = verifyLog(db, mark, opts); err != nil {
		return nil, bounds{}, errors.Join(err, db.Close())
	}
	return db, found, nil
}

func verifyLog(db *pebble.DB, mark position, opts Options) (bounds, error) {
	found, err := scanEntries(db, mark, opts.Logger)
	if err != nil {
		return bounds{}, err
	}
	if found.first > opts.SnapshotIndex+1 {
		return bounds{}, damaged(fmt.Sprintf("entries %d to %d are in neither the log nor a snapshot", opts.SnapshotIndex+1, found.first-1))
	}
	if end := max(found.last.Index, opts.SnapshotIndex); end < mark.Index {
		return bounds{}, damaged(fmt.Sprintf("the log and snapshot end at entry %d, but entry %d had been synced", end, mark.Index))
	}
	return found, nil
}

func scanEntries(db *pebble.DB, mark position, logger *slog.Logger) (found bounds, err error) {
	iter, err := db.NewIter(nil)
	if err != nil {
		return bounds{}, asDamage(err)
	}
	defer func() {
		// Close also returns the error that ended the scan early.
		if closeErr := iter.Close(); closeErr != nil {
			err = asDamage(closeErr)
		}
	}()
	progress := time.NewTicker(progressInterval)
	defer progress.Stop()

	for iter.First(); iter.Valid(); iter.Next() {
		value, err := iter.ValueAndErr()
		if err != nil {
			return bounds{}, asDamage(err)
		}
		at, err := verifyEntry(iter.Key(), value)
		if err != nil {
			return bounds{}, err
		}
		if err := found.extend(at); err != nil {
			return bounds{}, damaged(err.Error())
		}
		// If a truncation and the entries that replaced the suffix are both lost, the old suffix
		// comes back. It may be long enough to reach the mark, so the term must be checked too.
		if at.Index == mark.Index && mark.Term != 0 && at.Term != mark.Term {
			return bounds{}, damaged(fmt.Sprintf("entry %d has term %d, but was synced with term %d", at.Index, at.Term, mark.Term))
		}
		select {
		case <-progress.C:
			logger.Info("checking the log", "entry", at.Index, "of", max(at.Index, mark.Index))
		default:
		}
	}
	return found, nil
}

// asDamage wraps a read error in ErrDamaged, unless the operating system refused the read. A lack
// of permission or of file descriptors says nothing about the data.
func asDamage(err error) error {
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	if fromSystem && errno != syscall.EIO && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrDamaged, err)
}
