package server

import (
	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
)

// Guard says what keeps the clients without a password out of this node.
func (s *Server) Guard() groups.Guard {
	// The table's own isOpen does not serve here, because it is false while a joining node lets nobody in.
	switch stored := s.users.current().byID[engine.DefaultUserID]; {
	case s.Settings().Password == "" && s.Settings().UnlockDefaultUser == "yes":
		return groups.Open
	case !stored.Enabled() || !stored.NoPass():
	case s.Settings().Password == "":
		return groups.Open
	case stored.Unrestricted():
		return groups.ByFlag
	}
	return groups.ByUsers
}
