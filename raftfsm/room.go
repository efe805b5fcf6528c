package raftfsm

import (
	"errors"
	"io"
	"math"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/engine"
)

const (
	errNoMemory = "OOM command not allowed when used memory > 'maxmemory'."
	errNoDisk   = "OOM command not allowed when the disk is nearly full; see 'min-free-disk'."
)

// A disk that fills stops the node, so its last bytes are given out by rank.
// Growing writes end at the minimum, and the others at these shares of it.
// Time entries, which reads may wait for, never do.
const (
	snapshotShare = 2
	deleteShare   = 8
	// A snapshot this small goes ahead regardless: after a flush it frees the rest.
	tinySnapshotShare = 32
)

// room knows what memory and disk are left.
type room struct {
	engine *engine.Engine
	fs     vfs.FS
	dir    string

	maxDataBytes, minFreeBytes atomic.Int64
	freeBytes                  atomic.Int64
}

func newRoom(e *engine.Engine, fs vfs.FS, dir string) *room {
	r := &room{engine: e, fs: fs, dir: dir}
	r.maxDataBytes.Store(math.MaxInt64)
	r.freeBytes.Store(math.MaxInt64)
	return r
}

// SetLimits says when writes that grow the data are refused: past maxDataBytes
// in the engine, or below minFreeBytes on the disk.
func (n *Node) SetLimits(maxDataBytes, minFreeBytes int) {
	n.room.maxDataBytes.Store(int64(maxDataBytes))
	n.room.minFreeBytes.Store(int64(minFreeBytes))
	n.room.measure()
}

// GrowthRefusal is the error that a growing write would get now, if any.
func (n *Node) GrowthRefusal() string {
	_, message := n.room.refusal(0)
	return message
}

func (r *room) measure() {
	if usage, err := r.fs.GetDiskUsage(r.dir); err == nil { // Otherwise the last figure stands.
		r.freeBytes.Store(int64(usage.AvailBytes))
	}
}

// diskBytes allows for Pebble, which writes an entry to its log and then to a table.
func diskBytes(entryBytes int) int64 { return 2 * int64(entryBytes) }

// spend keeps the figure safe between two measurements.
func (r *room) spend(entryBytes int) { r.freeBytes.Add(-diskBytes(entryBytes)) }

func (r *room) isLow() bool { return r.freeBytes.Load() < r.minFreeBytes.Load() }

func (r *room) fits(entryBytes int) bool {
	return r.freeBytes.Load()-diskBytes(entryBytes) >= r.minFreeBytes.Load()
}

// refusal returns the flags of the commands that there is no room for.
func (r *room) refusal(entryBytes int) (engine.Flags, string) {
	switch free, least := r.freeBytes.Load()-diskBytes(entryBytes), r.minFreeBytes.Load(); {
	case free < least/deleteShare:
		return engine.Write, errNoDisk
	case free < least:
		return engine.Grows, errNoDisk
	case int64(r.engine.SizeBytes()) > r.maxDataBytes.Load():
		return engine.Grows, errNoMemory
	}
	return 0, ""
}

// guardedWriter fails a snapshot before it takes the space that the log needs.
type guardedWriter struct {
	sink         io.Writer
	room         *room
	writtenBytes int64
}

func (w *guardedWriter) Write(data []byte) (int, error) {
	w.room.measure()
	w.writtenBytes += int64(len(data))
	least := w.room.minFreeBytes.Load()
	if w.room.freeBytes.Load()-int64(len(data)) < least/snapshotShare && w.writtenBytes > least/tinySnapshotShare {
		return 0, errors.New("the disk is too full for it")
	}
	return w.sink.Write(data)
}
