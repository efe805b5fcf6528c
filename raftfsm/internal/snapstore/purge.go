package snapstore

import (
	"errors"
	"os"
	"strings"

	"rankd/raftfsm/internal/fsync"
)

// Purge durably removes every older snapshot, and every unfinished snapshot that is no longer being
// written. Such a file exists only if an earlier attempt to remove it has failed.
func (s *Store) Purge() error {
	s.publishMu.Lock()
	defer s.publishMu.Unlock()
	names, err := s.fs.List(s.dir)
	if err != nil {
		return err
	}
	latest := s.latest.Load()
	for _, name := range names {
		isOlder := isSnapshotID(name) && latest != nil && name < latest.meta.ID
		isAbandoned := strings.HasSuffix(name, unfinishedSuffix) && !s.writing[s.path(name)]
		if !isOlder && !isAbandoned {
			continue
		}
		if err := s.remove(s.path(name)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return fsync.Dir(s.fs, s.dir)
}

// startWriting keeps Purge away from an unfinished file until stopWriting is called.
func (s *Store) startWriting(path string) {
	s.publishMu.Lock()
	defer s.publishMu.Unlock()
	s.writing[path] = true
}

func (s *Store) stopWriting(path string) {
	s.publishMu.Lock()
	defer s.publishMu.Unlock()
	delete(s.writing, path)
}
