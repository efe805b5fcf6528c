package sets

import "rankd/engine/internal/leaderboard/rules"

// IsDormant implements keyspace.Dormant.
func (s *sortedSet) IsDormant() bool { return s.HasSpread() && s.header.Spread.Phase == rules.Dormant }
