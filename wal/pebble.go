package wal

import (
	"fmt"
	"log/slog"
	"math"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
)

const (
	// Appends stall only when flushing falls three memtables (12 MiB) behind.
	memTableBytes = 4 << 20
	maxMemTables  = 4

	// Pebble charges memtables to the cache, so this size covers both. Two memtables are in use
	// most of the time, which leaves 8 MiB for the blocks that replay reads.
	cacheBytes = maxMemTables * memTableBytes

	blockBytes = 32 << 10

	// This size lets the batch reuse one buffer for entries of up to 1 MiB.
	retainedBatchBytes = 2 << 20
)

// pebbleOptions tunes Pebble for keys that are written in ascending order and deleted from the
// front. Tables then do not overlap, so they can stay in level 0 until they are excised. Each byte
// is written only twice: once to Pebble's log and once to a table.
func pebbleOptions(opts Options, fatal func(error), reuse *logReuse) *pebble.Options {
	pebbleOpts := &pebble.Options{
		// Pebble compares file systems with ==, which only a pointer to this one allows.
		FS: &failStopFS{FS: opts.FS, fatal: fatal, reuse: reuse},
		// The version is explicit, so that upgrading Pebble does not change the format on disk.
		FormatMajorVersion: pebble.FormatValueSeparation,

		CacheSize:                   cacheBytes,
		MemTableSize:                memTableBytes,
		MemTableStopWritesThreshold: maxMemTables,
		MaxOpenFiles:                128,
		MaxManifestFileSize:         1 << 20,

		DisableAutomaticCompactions: true,
		DisableTableStats:           true,
		L0StopWritesThreshold:       math.MaxInt32,
		FlushSplitBytes:             math.MaxInt32,

		Logger: pebbleLogger{logger: opts.Logger, fatal: fatal},
		EventListener: &pebble.EventListener{
			// Pebble would retry a failed flush in a hot loop while appends hang.
			BackgroundError: fatal,
			// Nothing needs doing here, because the read that found the damage also returns an
			// error.
			DataCorruption: func(pebble.DataCorruptionInfo) {},
		},
	}
	pebbleOpts.TargetFileSizes[0] = maxMemTables * memTableBytes // Each flush then writes one table.
	pebbleOpts.Levels[0] = pebble.LevelOptions{
		BlockSize:   blockBytes,
		Compression: func() *sstable.CompressionProfile { return sstable.NoCompression },
	}
	return pebbleOpts
}

func (s *Store) pebbleOptions() *pebble.Options { return pebbleOptions(s.opts, s.fail, &s.logReuse) }

// pebbleLogger logs Pebble's messages at debug level. The errors that matter reach the store in
// other ways.
type pebbleLogger struct {
	logger *slog.Logger
	fatal  func(error)
}

func (l pebbleLogger) Infof(format string, args ...any) {
	l.logger.Debug("pebble", "info", fmt.Sprintf(format, args...))
}

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.logger.Debug("pebble", "error", fmt.Sprintf(format, args...))
}

func (l pebbleLogger) Fatalf(format string, args ...any) {
	l.fatal(fmt.Errorf(format, args...))
}
