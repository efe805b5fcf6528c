package archive

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/raftfsm"
)

// maxSegmentBytes bounds what a writer reads at its start to find its place.
const maxSegmentBytes = 64 << 20

const lockName = "LOCK"

// writer adds to an archive, which it holds locked.
type writer struct {
	*catalog
	lock io.Closer

	run    string
	cursor string // is that of the run's last stored page, or empty before its first

	segment      *os.File // is nil until the next page starts a segment
	segmentBytes int
}

func openWriter(dir string, log *slog.Logger) (*writer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := vfs.Default.Lock(filepath.Join(dir, lockName))
	if errors.Is(err, syscall.EAGAIN) {
		return nil, fmt.Errorf("%s is in use by another rankd process", dir)
	} else if err != nil {
		return nil, err
	}
	w := &writer{lock: lock}
	w.catalog, err = readCatalog(dir)
	if err != nil {
		w.close()
		return nil, err
	}
	if err := w.resume(); err != nil {
		log.Error("cannot go on from the archive's end, so it gets a gap and a new base", "error", err)
		w.cursor = ""
	}
	if w.cursor == "" {
		w.startRun()
	}
	return w, nil
}

// resume finds the last page of the newest run. A crash may have left segments without a page.
func (w *writer) resume() error {
	for _, f := range slices.Backward(w.files) {
		w.run = cmp.Or(w.run, f.run)
		if f.run != w.run || w.cursor != "" {
			break
		} else if f.isBase() {
			continue
		}
		if err := readSegment(w.path(f), func(page raftfsm.LogPage) error { w.cursor = page.Cursor; return nil }); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) close() {
	w.endSegment()
	_ = w.lock.Close() // The lock also ends with the process.
}

func (w *writer) startRun() {
	w.endSegment()
	w.run, w.cursor = fmt.Sprintf("%08x", rand.Uint32()), ""
}

func (w *writer) endSegment() {
	_ = w.segment.Close() // Each page has been synced, and Close accepts a nil file.
	w.segment = nil
}

// append returns once the page is synced. After a failure the page may be stored all the same, so a
// later segment can repeat entries.
func (w *writer) append(page raftfsm.LogPage) (err error) {
	frame := encodeFrame(page)
	if w.segment == nil {
		err = w.startSegment(page, frame)
	} else {
		_, err = w.segment.Write(frame)
		err = cmp.Or(err, w.segment.Sync())
		w.segmentBytes += len(frame)
	}
	if err != nil || w.segmentBytes >= maxSegmentBytes {
		w.endSegment()
	}
	if err == nil {
		w.cursor = page.Cursor
	}
	return err
}

func (w *writer) startSegment(page raftfsm.LogPage, frame []byte) (err error) {
	f := file{w.nextNumber(), w.run, page.After, time.UnixMilli(int64(page.Time)), segmentSuffix}
	w.segment, err = os.OpenFile(w.path(f), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	w.segmentBytes, err = w.segment.Write(append([]byte(segmentHeader), frame...))
	if err := cmp.Or(err, w.segment.Sync(), SyncFolder(w.dir)); err != nil {
		return errors.Join(err, os.Remove(w.path(f))) // Otherwise a full disk would collect a file for each try.
	}
	w.files = append(w.files, f)
	return nil
}

// checkPresent finds out whether someone has removed the files that a restore to the present needs.
// Writing to a removed file gives no error.
func (w *writer) checkPresent() error {
	for _, suffix := range []string{baseSuffix, segmentSuffix} {
		if f, found := w.newest(func(f file) bool { return f.suffix == suffix }); found {
			if _, err := os.Stat(w.path(f)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) unfinishedBasePath() string { return filepath.Join(w.dir, "unfinished") }

// addBase gives the synced file at unfinishedBasePath its name.
func (w *writer) addBase(index uint64, moment time.Time) (file, error) {
	base := file{w.nextNumber(), w.run, index, moment, baseSuffix}
	if w.segmentsAfter(base) == nil {
		return base, errors.New("the node's snapshot is older than the archive's log")
	}
	if err := os.Rename(w.unfinishedBasePath(), w.path(base)); err != nil {
		return base, err
	}
	w.files = append(w.files, base)
	return base, SyncFolder(w.dir)
}

// SyncFolder makes the names in a folder durable.
func SyncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return cmp.Or(folder.Sync(), folder.Close())
}
