package wal

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
)

// Set durably stores value under key, which must be text.
func (s *Store) Set(key, value []byte) error {
	if err := s.MakeWritable(); err != nil {
		return err
	}
	if err := s.acquire(); err != nil {
		return err
	}
	defer s.release()
	s.stateMu.Lock()
	defer s.stateMu.Unlock()

	if bytes.Equal(s.state.Values[string(key)], value) {
		return nil
	}
	values := make(map[string][]byte)
	maps.Copy(values, s.state.Values)
	values[string(key)] = bytes.Clone(value)
	if err := s.saveState(state{Mark: s.state.Mark, Values: values}); err != nil {
		s.fail(err)
	}
	return nil
}

// Get returns the value of key, or nil if it was never set.
func (s *Store) Get(key []byte) ([]byte, error) {
	s.stateMu.Lock()
	defer s.stateMu.Unlock()
	return bytes.Clone(s.state.Values[string(key)]), nil
}

// SetUint64 durably stores a number under key.
func (s *Store) SetUint64(key []byte, value uint64) error {
	return s.Set(key, binary.BigEndian.AppendUint64(nil, value))
}

// GetUint64 returns the number under key, or 0 if it was never set.
func (s *Store) GetUint64(key []byte) (uint64, error) {
	value, err := s.Get(key)
	if err != nil || len(value) == 0 {
		return 0, err
	}
	if len(value) != 8 {
		return 0, fmt.Errorf("the value of %q is not a number", key)
	}
	return binary.BigEndian.Uint64(value), nil
}
