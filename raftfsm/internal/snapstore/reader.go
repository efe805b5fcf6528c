package snapstore

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

// Open returns the newest snapshot's payload, which is verified as it is read: a
// damaged payload gives an error before its last byte. The reader stays valid after a
// newer snapshot replaces this one, because a removed file stays whole while it is open.
func (s *Store) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, reader, err := s.OpenLatest()
	if err == nil && meta.ID != id {
		_ = reader.Close() // The file was only read.
		return nil, nil, fmt.Errorf("%q is not the newest snapshot", id)
	}
	return meta, reader, err
}

// OpenLatest is like Open, but takes whichever snapshot is the newest at the time of the call.
func (s *Store) OpenLatest() (*raft.SnapshotMeta, io.ReadCloser, error) {
	reader, err := s.newReader()
	if err != nil {
		return nil, nil, err
	}
	return &reader.meta, reader, nil
}

type payloadReader struct {
	store  *Store
	stored *header // tells this snapshot from a later snapshot of the same name
	meta   raft.SnapshotMeta

	file      vfs.File
	closeFile func() error
	source    io.Reader
	checker   io.WriteCloser

	unreadBytes int64
	err         error // io.EOF once the whole payload is verified
}

func (s *Store) newReader() (*payloadReader, error) {
	// The lock keeps a file that has just been replaced from counting as lost.
	s.publishMu.Lock()
	latest := s.latest.Load()
	if latest == nil {
		s.publishMu.Unlock()
		return nil, errNoSnapshot
	}
	found, file, err := s.openFile(latest.meta.ID)
	s.publishMu.Unlock()
	if err != nil {
		s.noteCheck(latest, err)
		return nil, err
	}
	return &payloadReader{
		store: s, stored: latest, meta: found.meta,
		file: file, closeFile: sync.OnceValue(file.Close), source: bufio.NewReaderSize(file, bufferBytes),
		checker: s.opts.NewChecker(), unreadBytes: found.meta.Size,
	}, nil
}

func (r *payloadReader) Read(buffer []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	piece := buffer[:min(int64(len(buffer)), r.unreadBytes)]
	r.err = r.readVerified(piece)
	if r.err != nil {
		r.store.noteCheck(r.stored, r.err)
		return 0, r.err
	}
	if r.unreadBytes == 0 {
		r.err = io.EOF
		r.store.noteCheck(r.stored, nil)
	}
	return len(piece), nil
}

func (r *payloadReader) readVerified(piece []byte) error {
	switch _, err := io.ReadFull(r.source, piece); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		// Callers would take either error for the proper end.
		return fmt.Errorf("%w: it is cut short", ErrDamaged)
	case err != nil:
		return err
	}
	r.unreadBytes -= int64(len(piece))
	_, err := r.checker.Write(piece)
	if err == nil && r.unreadBytes == 0 {
		err = r.checker.Close()
	}
	return asDamage(err)
}

// Close may be called twice, because both the state machine and Raft may close the reader.
func (r *payloadReader) Close() error { return r.closeFile() }
