package sets

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
)

// defaultConfig stands in for the config of a key that has no rules, and never changes.
var defaultConfig = rules.BoardConfig{Rules: rules.Rules{Archives: rules.AllArchives}}

// Config returns the key's config, for reading only. A key without rules has the default rules and season 0.
func Config(key *keyspace.Key) *rules.BoardConfig { return ConfigOf(key.Content()) }

// ConfigOf is like Config, for a key's content.
func ConfigOf(content keyspace.Content) *rules.BoardConfig {
	if s, ok := content.(*sortedSet); ok && s.config != nil {
		return s.config
	}
	return &defaultConfig
}

// HasRules reports whether the key is a board that LB.CREATE has made or adopted.
func HasRules(key *keyspace.Key) bool { return Config(key) != &defaultConfig }

// SetConfig gives a config to a key that is missing or a sorted set. A sorted set that is tied must stay tied.
func SetConfig(key *keyspace.Key, config *rules.BoardConfig) {
	s := sortedSetOrNew(key)
	key.Record(&keyspace.Change{Op: keyspace.HeaderSet})
	s.config, s.ascending, s.ties = config, config.Ascending, config.Ties
	key.IndexTimer()
}

// Timer implements keyspace.Timed with the end of the running season.
func (s *sortedSet) Timer() int {
	if s.config == nil {
		return 0
	}
	return s.config.NextReset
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
func IsTied(key *keyspace.Key) bool { return Ties(key) != rules.ByMember }

// Serial is a number that tells a sorted set from every other. It stays the same when the key is
// renamed. It is 0 for a key that is not a sorted set.
func Serial(key *keyspace.Key) int {
	if s, ok := key.Content().(*sortedSet); ok {
		return s.serial
	}
	return 0
}
