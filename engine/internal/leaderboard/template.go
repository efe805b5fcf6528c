package leaderboard

import (
	"errors"
	"fmt"
	"slices"

	"rankd/engine/glob"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
)

// A template is stored as an empty board in keyspace.InternalDB. Its seasons end as any board's do, so it
// always knows the next reset, and a write that creates a board needs no boundary from the leader.
// A sorted set for each database lists the patterns, longest first.
var templateLists = namesByDatabase("templates")

var errTemplateFields = errors.New("ERR the key's template has another number of FIELDS than these scores; write to it with LB.SUBMIT")

// Each new sorted set is matched against the patterns, so there are limits on them.
const (
	MaxPatternBytes = 256
	MaxTemplates    = 1000
)

func findTemplate(space *keyspace.Keyspace, db int, pattern []byte) keyspace.Key {
	return space.Find(keyspace.InternalDB, slices.Concat(templateLists[db], []byte{':'}, pattern))
}

// SetTemplate adds or replaces a template. The boards that exist keep their rules.
func SetTemplate(space *keyspace.Keyspace, db int, pattern []byte, chosen rules.Rules, nextReset int) error {
	list, template := internalKey(space, templateLists, db), findTemplate(space, db, pattern)
	if !template.Exists() && sets.Board(&list).Len() >= MaxTemplates {
		return fmt.Errorf("ERR the database has %d templates, which is the limit", MaxTemplates)
	}
	setInternal(&list, pattern, -len(pattern))
	sets.SetConfig(&template, rules.BoardConfig{Rules: chosen, Season: 1, NextReset: nextReset})
	return nil
}

// DeleteTemplate reports whether there was a template of this pattern.
func DeleteTemplate(space *keyspace.Keyspace, db int, pattern []byte) (existed bool) {
	list, template := internalKey(space, templateLists, db), findTemplate(space, db, pattern)
	removeMember(&list, pattern)
	return template.Delete()
}

// Template is a pattern with its rules.
type Template struct {
	Pattern []byte
	rules.Rules
}

// Templates lists the templates of a database in the order in which they are tried.
func Templates(space *keyspace.Keyspace, db int) (templates []Template) {
	list := internalKey(space, templateLists, db)
	for entry := range sets.Board(&list).All() {
		template := findTemplate(space, db, entry.Member)
		templates = append(templates, Template{entry.Member, sets.Config(&template).Rules})
	}
	return templates
}

// TemplateFor returns the config of the template that a key's name matches, or nil.
func TemplateFor(key *keyspace.Key) *rules.BoardConfig {
	space := key.Space()
	if !space.HasInternalKeys() {
		return nil
	}
	if _, namesArchive := rules.CutSeason(key.Name()); namesArchive {
		return nil
	}
	list := internalKey(space, templateLists, key.DB())
	for entry := range sets.Board(&list).All() {
		if glob.Match(entry.Member, key.Name()) {
			template := findTemplate(space, key.DB(), entry.Member)
			return sets.Config(&template)
		}
	}
	return nil
}

// ConfigFor returns the config under which a write to a key works. For a missing key that is the config
// of its template, if it has one. The result is for reading only.
func ConfigFor(key *keyspace.Key) *rules.BoardConfig {
	if !key.Exists() {
		if template := TemplateFor(key); template != nil {
			return template
		}
	}
	return sets.Config(key)
}

// Season is the number of the running season of a board, or of the board that a write would create. It is 0 without rules.
func Season(key *keyspace.Key) int {
	if !key.Exists() && ConfigFor(key).HasRules() {
		return firstFreeSeason(key, 1)
	}
	return sets.Config(key).Season
}

// Open must be called before a write adds a member. It takes the result of ConfigFor, and creates a
// missing key from its template.
func Open(key *keyspace.Key, config *rules.BoardConfig) {
	if !key.Exists() && config.HasRules() {
		SetRules(key, config.Rules, config.NextReset)
	}
}

// CheckReplacement returns an error if a command must not put a whole value under a key. It takes the
// value's kind and, for a sorted set, its config.
func CheckReplacement(key *keyspace.Key, kind keyspace.Kind, config *rules.BoardConfig) error {
	if IsSealed(key) {
		return ErrSealed
	}
	if kind != sets.SortedSet || config.HasRules() {
		return nil
	}
	if template := TemplateFor(key); template != nil && template.Format.Len != config.Format.Len {
		return errTemplateFields
	}
	return nil
}

// ApplyTemplate must be called after a command has put a whole value under a key, which CheckReplacement has allowed.
func ApplyTemplate(key *keyspace.Key) {
	if key.Kind() != sets.SortedSet || sets.HasRules(key) {
		return
	}
	if template := TemplateFor(key); template != nil {
		SetRules(key, template.Rules, template.NextReset)
	}
}
