package server

import (
	"math"

	"rankd/cmd/rankd/internal/config"
)

// Settings returns the settings in force. The caller must not change them.
func (s *Server) Settings() *config.Values { return s.settings.Load() }

// updateSettings lets change edit a copy of the settings, and applies the copy unless change fails.
func (s *Server) updateSettings(change func(*config.Values) error) (*config.Values, error) {
	s.settingsMu.Lock()
	defer s.settingsMu.Unlock()
	values := s.Settings().Clone()
	if err := change(values); err != nil {
		return nil, err
	}
	oldPassword := s.Settings().Password
	s.applySettings(values)
	if values.Password != oldPassword {
		s.users.rebuild(func() {})
	}
	return values, nil
}

func (s *Server) applySettings(values *config.Values) {
	maxDataBytes := math.MaxInt
	if values.MaxMemoryBytes > 0 {
		maxDataBytes = values.MaxMemoryBytes - s.StartupBytes
	}
	s.settings.Store(values)
	s.node.SetLimits(maxDataBytes, values.MinFreeDiskBytes)
	s.memory.setLimit(values.MaxMemoryBytes)
	s.tracking.SetLimit(values.TrackedKeys)
	s.node.Engine().SetKeyspaceEvents(values.KeyspaceEvents)
}
