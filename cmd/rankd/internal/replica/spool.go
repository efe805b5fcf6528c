package replica

import (
	"cmp"
	"io"
	"os"
	"sync"

	"rankd/cmd/rankd/internal/rdbload"
)

// spoolFileBytes is the size at which the spool starts another file, so that it frees its space as it is read.
const spoolFileBytes = 64 << 20

// spool is a queue of bytes on disk, with one writer and one reader. The source drops a replica that reads too slowly,
// so the stream waits here while a snapshot loads or rankd elects a leader.
type spool struct {
	mutex   sync.Mutex
	changed sync.Cond
	files   []*spoolFile
	err     error // what the reader gets after the last byte
}

type spoolFile struct {
	*os.File
	read, written int64
}

func newSpool() *spool {
	s := new(spool)
	s.changed.L = &s.mutex
	return s
}

func (s *spool) Write(data []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.files) == 0 || s.files[len(s.files)-1].written >= spoolFileBytes {
		file, err := rdbload.NewTempFile()
		if err != nil {
			return 0, err
		}
		s.files = append(s.files, &spoolFile{File: file})
	}
	last := s.files[len(s.files)-1]
	n, err := last.Write(data)
	last.written += int64(n)
	s.changed.Signal()
	return n, err
}

// end makes the reader get an error after the last byte. The first error counts.
func (s *spool) end(err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.err = cmp.Or(s.err, err)
	s.changed.Signal()
}

func (s *spool) Read(data []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for {
		switch {
		case len(s.files) > 0 && s.files[0].read < s.files[0].written:
			first := s.files[0]
			n, err := io.NewSectionReader(first, first.read, first.written-first.read).Read(data)
			first.read += int64(n)
			return n, err
		case len(s.files) > 1:
			_ = s.files[0].Close() // All of it was read.
			s.files = s.files[1:]
		case s.err != nil:
			return 0, s.err
		default:
			s.changed.Wait()
		}
	}
}

// close may be called only when the writer and the reader have finished.
func (s *spool) close() {
	for _, file := range s.files {
		_ = file.Close() // Its data is no longer wanted.
	}
}
