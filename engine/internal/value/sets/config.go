package sets

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
)

// header is what few sorted sets have. It is replaced instead of changed, so that the undo log can keep the old one.
type header struct {
	rules.BoardConfig
	hidden *board.Board // the rows of banned members; may be nil
}

// defaultConfig stands in for the config of a key that has none, and never changes.
var defaultConfig = rules.BoardConfig{Rules: rules.Default()}

// Config returns the key's config, for reading only. A key without rules has the default rules and
// season 0, so its order must be read with IsAscending and Ties.
func Config(key *keyspace.Key) *rules.BoardConfig { return ConfigOf(key.Content()) }

// ConfigOf is like Config, for a key's content.
func ConfigOf(content keyspace.Content) *rules.BoardConfig {
	if s, ok := content.(*sortedSet); ok && s.header != nil {
		return &s.header.BoardConfig
	}
	return &defaultConfig
}

// CopyOfConfig returns a config that also holds the order of a key without rules.
func CopyOfConfig(key *keyspace.Key) rules.BoardConfig {
	config := *Config(key)
	config.Ascending, config.Ties = IsAscending(key), Ties(key)
	return config
}

// HasRules reports whether the key is a board that LB.CREATE or a template has made or adopted.
func HasRules(key *keyspace.Key) bool { return Config(key).HasRules() }

// IsMarkedArchive reports whether the key holds a past season. Archives of feature level 1 lack the mark.
func IsMarkedArchive(key *keyspace.Key) bool {
	s, ok := key.Content().(*sortedSet)
	return ok && s.isArchive
}

// SetConfig gives a config to a key that is missing or a sorted set. A config without rules marks an
// archive. The caller must see to it that the members suit the config.
func SetConfig(key *keyspace.Key, config rules.BoardConfig) {
	s := sortedSetOrNew(key)
	replaceHeader(key, &header{config, s.hidden()})
}

// replaceHeader keeps no header for an archive that does not need one, so that it can stay compact.
func replaceHeader(key *keyspace.Key, h *header) {
	s := key.Content().(*sortedSet)
	key.Record(&keyspace.Change{Op: keyspace.HeaderSet})
	s.header, s.ascending, s.ties, s.isArchive = h, h.Ascending, h.Ties, !h.HasRules()
	if s.isArchive && !h.HasExtension() && h.hidden == nil && h.Spread == nil {
		s.header = nil
	}
	key.IndexHeader()
}

// Timer implements keyspace.Timed with the end of the running season. The driver of changes ends the seasons of a spread board.
func (s *sortedSet) Timer() int {
	if s.header == nil || s.header.Spread.IsSpread() {
		return 0
	}
	return s.header.NextReset
}

// HasSpread implements keyspace.Spreadable.
func (s *sortedSet) HasSpread() bool { return s.header != nil && s.header.Spread != nil }

// SetSpread changes only the Spread of a board or an archive.
func SetSpread(key *keyspace.Key, spread *rules.Spread) {
	config := CopyOfConfig(key)
	config.Spread = spread
	SetConfig(key, config)
}

// IsAscending reports whether the key's lowest score is the best.
func IsAscending(key *keyspace.Key) bool { return RanksLowestFirst(key.Content()) }

// RanksLowestFirst is like IsAscending, for a key's content.
func RanksLowestFirst(content keyspace.Content) bool {
	s, ok := content.(*sortedSet)
	return ok && s.ascending
}

// Ties says how the key orders equal scores.
func Ties(key *keyspace.Key) rules.Ties {
	if s, ok := key.Content().(*sortedSet); ok {
		return s.ties
	}
	return rules.ByMember
}

// IsTied reports whether members with equal scores may be out of the order of their names.
func IsTied(key *keyspace.Key) bool { return Ties(key) != rules.ByMember || Config(key).Format.Len > 0 }

// Serial is a number that tells a sorted set from every other. It stays the same when the key is
// renamed. It is 0 for a key that is not a sorted set.
func Serial(key *keyspace.Key) int {
	if s, ok := key.Content().(*sortedSet); ok {
		return s.serial
	}
	return 0
}
