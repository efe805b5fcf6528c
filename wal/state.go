package wal

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// The state file consists of a format byte, the state as JSON, and a big-endian CRC-32C of both.
const stateFormat = 1

// state is everything that is kept outside Pebble.
type state struct {
	// Mark is the high-water mark: the log is known to have been synced up to this position.
	Mark   position          `json:"mark"`
	Values map[string][]byte `json:"values"` // Raft's term and vote
}

// saveState replaces the state on disk and in memory. The caller holds stateMu.
func (s *Store) saveState(next state) error {
	if err := s.folder.writeState(next); err != nil {
		return fmt.Errorf("write the %s file: %w", stateName, err)
	}
	s.state = next
	return nil
}

func (f folder) writeState(next state) error {
	body, err := json.Marshal(next)
	if err != nil {
		return err
	}
	content := append([]byte{stateFormat}, body...)
	content = binary.BigEndian.AppendUint32(content, checksum(content[:1], body))

	file, err := f.fs.Create(f.join(newStateName), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return f.rename(newStateName, stateName)
}

func (f folder) readState() (state, error) {
	file, err := f.fs.Open(f.join(stateName))
	if err != nil {
		return state{}, err
	}
	content, err := io.ReadAll(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return state{}, err
	}

	end := len(content) - crc32.Size
	if end < 1 || binary.BigEndian.Uint32(content[end:]) != checksum(content[:1], content[1:end]) {
		return state{}, damaged("the " + stateName + " file fails its checksum")
	}
	if content[0] != stateFormat {
		return state{}, fmt.Errorf("the %s file has format %d; this version reads format %d", stateName, content[0], stateFormat)
	}
	var stored state
	if err := json.Unmarshal(content[1:end], &stored); err != nil {
		return state{}, damaged("the " + stateName + " file: " + err.Error())
	}
	return stored, nil
}
