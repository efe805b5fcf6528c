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

	// Memtables are charged to the cache, so this covers both. Two are in use
	// most of the time, which leaves 8 MiB for the blocks that replay reads.
	cacheBytes = maxMemTables * memTableBytes

	blockBytes = 32 << 10

	// Enough to reuse one buffer for entries of up to 1 MiB.
	retainedBatchBytes = 2 << 20
)

// pebbleOptions tunes Pebble for keys that only ascend and leave from the
// front. Tables then do not overlap, so they can stay in level 0 until they
// are excised: each byte is written once to Pebble's log and once to a table.
func pebbleOptions(opts Options, fatal func(error)) *pebble.Options {
	pebbleOpts := &pebble.Options{
		FS: guardedFS{FS: opts.FS, fatal: fatal},
		// Named, so that upgrading Pebble does not change the format on disk.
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
			// The read that met the damage returns it as an error too.
			DataCorruption: func(pebble.DataCorruptionInfo) {},
		},
	}
	pebbleOpts.TargetFileSizes[0] = maxMemTables * memTableBytes // one table a flush
	pebbleOpts.Levels[0] = pebble.LevelOptions{
		BlockSize:   blockBytes,
		Compression: func() *sstable.CompressionProfile { return sstable.NoCompression },
	}
	return pebbleOpts
}

// pebbleLogger keeps Pebble's messages at debug level. The errors that matter
// reach the store by other ways.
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
