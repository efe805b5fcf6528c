package acl

import (
	"bytes"
	"slices"

	"rankd/engine/glob"
	"rankd/engine/slot"
)

// Access says what a call does with a key. As in Redis, a call that only learns whether
// a key exists, or how large it is, needs the access 0, which any pattern gives.
type Access uint8

// The kinds of access.
const (
	anyAccess Access = iota
	Read
	Write
	ReadWrite
)

type keyPattern struct {
	glob   []byte
	access Access
	// isOpenEnded says that the glob ends in a star, so it matches whatever starts with a text that it matches.
	isOpenEnded bool
}

func newKeyPattern(text string, access Access) keyPattern {
	return keyPattern{glob: []byte(text), access: access, isOpenEnded: endsInStar(text)}
}

func (p *keyPattern) gives(access Access) bool { return p.access&access == access }

// endsInStar does not count a star that is escaped, or in a class that is never closed.
func endsInStar(pattern string) (isStar bool) {
	inClass := false
	for i := 0; i < len(pattern); i++ {
		c := pattern[i]
		isStar = c == '*' && !inClass
		switch {
		case c == '\\':
			i++
		case !inClass && c == '[':
			inClass = true
			if i+1 < len(pattern) && pattern[i+1] == '^' {
				i++
			}
		case inClass && c == ']':
			inClass = false
		case inClass && i+2 < len(pattern) && pattern[i+1] == '-':
			i += 2 // A range may end in a bracket.
		}
	}
	return isStar
}

// literalPrefix returns what every match of a pattern starts with, and whether the pattern matches nothing else.
func literalPrefix(pattern []byte) (prefix []byte, isWhole bool) {
	if i := bytes.IndexAny(pattern, `*?[\`); i >= 0 {
		return pattern[:i], false
	}
	return pattern, true
}

func (s *selector) mayAccess(key []byte, access Access) bool {
	if s.allKeys || s.matches(key, access) {
		return true
	}
	if !s.tagsArchives() {
		return false
	}
	plain := slot.PlainArchiveName(key)
	return plain != nil && s.matches(plain, access)
}

func (s *selector) matches(key []byte, access Access) bool {
	for i := range s.keys {
		if p := &s.keys[i]; p.gives(access) && glob.Match(p.glob, key) {
			return true
		}
	}
	return false
}

// FollowSharding returns the user with rights that follow the archives to their names under sharding. While isOn
// returns true, a pattern that matches "k:season:3" also covers "{k}:season:3". isOn must not block.
func (u *User) FollowSharding(isOn func() bool) *User {
	following := u.clone()
	for i := range following.selectors {
		following.selectors[i].isSharded = isOn
	}
	return following
}

func (s *selector) tagsArchives() bool { return s.isSharded != nil && s.isSharded() }

// coversPrefix reports whether one pattern matches every key that starts with a prefix. If in doubt, it says no.
func (s *selector) coversPrefix(prefix []byte, access Access) bool {
	if s.allKeys {
		return true
	}
	for i := range s.keys {
		if p := &s.keys[i]; p.gives(access) && p.isOpenEnded && glob.Match(p.glob, prefix) {
			return true
		}
	}
	return false
}

// coversPattern reports whether one pattern matches every key that another does. If in doubt, it says no.
func (s *selector) coversPattern(pattern []byte, access Access) bool {
	prefix, isWhole := literalPrefix(pattern)
	if isWhole {
		return s.mayAccess(prefix, access)
	}
	return s.coversPrefix(prefix, access) || s.findPattern(pattern, access) != nil
}

func (s *selector) findPattern(pattern []byte, access Access) *keyPattern {
	for i := range s.keys {
		if p := &s.keys[i]; p.gives(access) && bytes.Equal(p.glob, pattern) {
			return p
		}
	}
	return nil
}

// mayUseChannel follows Redis: a pattern of PSUBSCRIBE must be one of the user's own, letter for letter.
func (s *selector) mayUseChannel(name []byte, isPattern bool) bool {
	return s.allChannels || slices.ContainsFunc(s.channels, func(p []byte) bool {
		return isPattern && bytes.Equal(p, name) || !isPattern && glob.Match(p, name)
	})
}

// topListKey returns the KEY of a channel named __top@DB__:COUNT:KEY, which shows the rows of that board.
func topListKey(channel []byte) (key []byte, isTopList bool) {
	rest, isTopList := bytes.CutPrefix(channel, []byte("__top@"))
	if !isTopList {
		return nil, false
	}
	_, rest, _ = bytes.Cut(rest, []byte("__:"))
	_, key, isTopList = bytes.Cut(rest, []byte(":"))
	return key, isTopList
}

func (u *User) anySelector(allows func(*selector) bool) bool {
	for i := range u.selectors {
		if allows(&u.selectors[i]) {
			return true
		}
	}
	return false
}

// MayRun reports whether the user may run a command with some keys.
func (u *User) MayRun(c *Command) bool {
	return u.anySelector(func(s *selector) bool { return s.mayRun(c, nil) })
}

// MayAccess reports whether the user may use a key with some command.
func (u *User) MayAccess(key []byte, access Access) bool {
	return u.anySelector(func(s *selector) bool { return s.mayAccess(key, access) })
}

// MayUseChannel reports whether the user may stay subscribed to a channel or a pattern.
func (u *User) MayUseChannel(name []byte, isPattern bool) bool {
	return u.anySelector(func(s *selector) bool {
		key, isTopList := topListKey(name)
		return s.mayUseChannel(name, isPattern) && (isPattern || !isTopList || s.mayAccess(key, Read))
	})
}
