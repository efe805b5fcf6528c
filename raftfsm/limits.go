package raftfsm

import (
	"errors"
	"io"
	"math"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/engine"
)

// A full disk stops the node, so the last free bytes go to the work that needs them most.
// Writes that grow the data stop at the configured minimum of free bytes. Other work stops
// at the minimum divided by one of these numbers. Entries that carry only the time never
// stop, because reads may be waiting for them.
const (
	snapshotDivisor = 2
	deleteDivisor   = 8
	// A snapshot no larger than the minimum divided by this number always goes ahead.
	// After a flush it frees the space of the log.
	tinySnapshotDivisor = 32
)

// resourceLimits knows how much memory and disk are left. It is safe for concurrent use.
type resourceLimits struct {
	engine *engine.Engine
	fs     vfs.FS
	dir    string

	maxDataBytes, minFreeBytes atomic.Int64
	freeBytes                  atomic.Int64
}

func newResourceLimits(e *engine.Engine, fs vfs.FS, dir string) *resourceLimits {
	l := &resourceLimits{engine: e, fs: fs, dir: dir}
	l.maxDataBytes.Store(math.MaxInt64)
	l.freeBytes.Store(math.MaxInt64)
	return l
}

func (l *resourceLimits) set(maxDataBytes, minFreeBytes int) {
	l.maxDataBytes.Store(int64(maxDataBytes))
	l.minFreeBytes.Store(int64(minFreeBytes))
	l.measureDisk()
}

// measureDisk keeps the last figure if the measurement fails.
func (l *resourceLimits) measureDisk() {
	if usage, err := l.fs.GetDiskUsage(l.dir); err == nil {
		l.freeBytes.Store(int64(usage.AvailBytes))
	}
}

// diskBytes counts an entry twice, because Pebble writes it to its own log and then to a table.
func diskBytes(entryBytes int) int64 { return 2 * int64(entryBytes) }

// chargeDisk subtracts an entry from the free bytes, so that the figure is not too high between two measurements.
func (l *resourceLimits) chargeDisk(entryBytes int) { l.freeBytes.Add(-diskBytes(entryBytes)) }

func (l *resourceLimits) isDiskLow() bool { return l.freeBytes.Load() < l.minFreeBytes.Load() }

func (l *resourceLimits) fitsOnDisk(entryBytes int) bool {
	return l.freeBytes.Load()-diskBytes(entryBytes) >= l.minFreeBytes.Load()
}

// refusal returns the flags of the commands that a limit forbids, and the error for those commands.
func (l *resourceLimits) refusal(entryBytes int) (engine.Flags, string) {
	free := l.freeBytes.Load() - diskBytes(entryBytes)
	minFree := l.minFreeBytes.Load()
	switch {
	case free < minFree/deleteDivisor:
		return engine.Write, errNoDisk
	case free < minFree:
		return engine.Grows, errNoDisk
	case int64(l.engine.SizeBytes()) > l.maxDataBytes.Load():
		return engine.Grows, errNoMemory
	}
	return 0, ""
}

func (l *resourceLimits) growthRefusal() string {
	_, message := l.refusal(0)
	return message
}

// limitedSnapshotWriter fails a snapshot before it takes the space that the log needs.
type limitedSnapshotWriter struct {
	sink         io.Writer
	limits       *resourceLimits
	writtenBytes int64
}

func (w *limitedSnapshotWriter) Write(data []byte) (int, error) {
	w.limits.measureDisk()
	w.writtenBytes += int64(len(data))
	free := w.limits.freeBytes.Load() - int64(len(data))
	minFree := w.limits.minFreeBytes.Load()
	if free < minFree/snapshotDivisor && w.writtenBytes > minFree/tinySnapshotDivisor {
		return 0, errors.New("the disk is too full for it")
	}
	return w.sink.Write(data)
}
