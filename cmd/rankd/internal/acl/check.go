package acl

import (
	"slices"

	"rankd/engine/resp"
)

// A verdict is one selector's answer to a call. The zero value allows the call.
type verdict struct {
	reason Reason
	at     int // is the position of the refused argument
	object []byte
	// lacks, unless it is the zero value, describes keys that the call would reach without naming them.
	lacks keyRange
	// lacksListUsers says that the call reads a snapshot, but the selector may not see the hashes in it.
	lacksListUsers bool
}

// outranks picks the denial to report, as Redis does: that of the selector which came closest to allowing the call.
func (v *verdict) outranks(other *verdict) bool {
	if reached, otherReached := v.lacks.access != 0, other.lacks.access != 0; reached != otherReached {
		return reached
	}
	return v.reason > other.reason || v.reason == other.reason && v.at > other.at
}

// Check returns nil if the user may make a call, and then allocates nothing. The arguments
// start with the command's name, and must fit its arity. A user who is off keeps their rights.
func (u *User) Check(c *Command, args [][]byte) *Denial {
	if u.isUnrestricted || c.isAlwaysAllowed {
		return nil
	}
	var closest verdict
	for i := range u.selectors {
		v := u.selectors[i].check(c, args)
		if v.reason == 0 {
			return nil
		}
		if v.outranks(&closest) {
			closest = v
		}
	}
	return closest.denial(u, c, args)
}

func (s *selector) check(c *Command, args [][]byte) verdict {
	if !s.mayRun(c, args) {
		return verdict{reason: DeniedCommand}
	}
	if c.reach == readsSnapshot && !s.commands.has(catalog[listUsers].index) {
		return verdict{reason: DeniedCommand, at: 1, lacksListUsers: true}
	}
	if !s.allKeys {
		if at := s.findRefusedKey(c, args); at > 0 {
			return verdict{reason: DeniedKey, at: at, object: args[at]}
		}
		if lacks := s.findRefusedReach(c, args); lacks.access != 0 {
			return verdict{reason: DeniedKey, lacks: lacks}
		}
	}
	if c.channels != noChannels {
		return s.checkChannels(c, args)
	}
	return verdict{}
}

func (s *selector) mayRun(c *Command, args [][]byte) bool {
	return s.commands.has(c.index) || c.isAlwaysAllowed || !c.IsListed() && s.commands == everyCommand ||
		len(args) > 1 && slices.ContainsFunc(s.firstArgs, func(f firstArg) bool { return f.index == c.index && resp.Is(args[1], f.arg) })
}

// findRefusedKey returns the position of the first key that the selector refuses, or 0.
func (s *selector) findRefusedKey(c *Command, args [][]byte) int {
	access := c.firstKeyAccess(args)
	for _, keys := range c.keySpans(args) {
		for i := range keys.count {
			at := keys.first + i*keys.step
			if !s.mayAccess(args[at], access) {
				return at
			}
			access = c.otherKeys
		}
	}
	return 0
}

func (s *selector) checkChannels(c *Command, args [][]byte) verdict {
	if c.channels == publishes {
		args = args[:2]
	}
	for at := 1; at < len(args); at++ {
		if !s.mayUseChannel(args[at], c.channels == subscribesToPatterns) {
			return verdict{reason: DeniedChannel, at: at, object: args[at]}
		}
		// Subscribers would take a published message for the board's rows.
		key, isTopList := topListKey(args[at])
		if isTopList && (c.channels == subscribes && !s.mayAccess(key, Read) || c.channels == publishes && !s.mayAccess(key, Write)) {
			return verdict{reason: DeniedKey, at: at, object: key}
		}
	}
	return verdict{}
}
