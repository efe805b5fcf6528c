package acl

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// Flags lists the user's flags as ACL GETUSER does.
func (u *User) Flags() []string {
	flags := []string{"off"}
	if u.isEnabled {
		flags[0] = "on"
	}
	if u.noPass {
		flags = append(flags, "nopass")
	}
	if u.skipsSanitizing {
		return append(flags, "skip-sanitize-payload")
	}
	return append(flags, "sanitize-payload")
}

// PasswordHashes lists the SHA-256 hashes of the user's passwords, in hexadecimal.
func (u *User) PasswordHashes() (hashes []string) {
	for _, hash := range u.passwords {
		hashes = append(hashes, hex.EncodeToString(hash[:]))
	}
	return hashes
}

// Rights is one selector as ACL GETUSER shows it.
type Rights struct{ Commands, Keys, Channels string }

// Rights describes the rules outside parentheses, and then each selector.
func (u *User) Rights() (rights []Rights) {
	for i := range u.selectors {
		s := &u.selectors[i]
		rights = append(rights, Rights{join(s.describeCommands()), join(s.describeKeys("~")), join(s.describeChannels())})
	}
	return rights
}

// String returns the user's line of ACL LIST.
func (u *User) String() string {
	words := slices.Concat([]string{"user", u.name}, u.describeSignIn(), u.selectors[0].describe("~"))
	for _, s := range u.selectors[1:] {
		words = append(words, "("+join(s.describe("~"))+")")
	}
	return join(words)
}

// Encode returns the stored form, which is part of the data format. It has a line of rules for each selector,
// and the first line starts with the flags and the hashes. The line of ACL LIST would be ambiguous: a
// pattern may end in a parenthesis, and it shows %RW~* as ~*, after which no pattern is accepted.
func (u *User) Encode() string {
	lines := make([]string, len(u.selectors))
	for i := range u.selectors {
		lines[i] = join(u.selectors[i].describe("%RW~"))
	}
	return join(u.describeSignIn()) + " " + strings.Join(lines, "\n")
}

// Decode is the reverse of Encode.
func Decode(name, stored string) (*User, error) {
	u := &User{name: name}
	for line := range strings.SplitSeq(stored, "\n") {
		part, err := decodeLine(line)
		if err != nil {
			return nil, fmt.Errorf("the stored rules of the user %q are not valid: %w", name, err)
		}
		if u.selectors == nil {
			u, part.name = part, name
		} else {
			u.selectors = append(u.selectors, part.selectors[0])
		}
	}
	u.finish()
	return u, nil
}

func decodeLine(line string) (*User, error) {
	u := &User{selectors: make([]selector, 1)}
	for _, rule := range splitRules(line) {
		if rule[0] == '(' {
			return nil, errSyntax
		}
		if err := u.applyStored(rule); err != nil {
			return nil, err
		}
	}
	return u, nil
}

func join(words []string) string { return strings.Join(words, " ") }

func (u *User) describeSignIn() []string {
	rules := u.Flags()
	for _, hash := range u.PasswordHashes() {
		rules = append(rules, "#"+hash)
	}
	return rules
}

// describe starts a pattern for both reading and writing with readWritePrefix.
func (s *selector) describe(readWritePrefix string) []string {
	rules := s.describeKeys(readWritePrefix)
	if !s.allChannels {
		rules = append(rules, "resetchannels")
	}
	return slices.Concat(rules, s.describeChannels(), s.describeCommands())
}

func (s *selector) describeKeys(readWritePrefix string) (rules []string) {
	if s.allKeys {
		return []string{"~*"}
	}
	prefixes := [...]string{Read: "%R~", Write: "%W~", ReadWrite: readWritePrefix}
	for _, p := range s.keys {
		rules = append(rules, prefixes[p.access]+string(p.glob))
	}
	return rules
}

func (s *selector) describeChannels() (rules []string) {
	if s.allChannels {
		return []string{"&*"}
	}
	for _, p := range s.channels {
		rules = append(rules, "&"+string(p))
	}
	return rules
}

func (s *selector) describeCommands() []string {
	if s.startsWithAll {
		return append([]string{"+@all"}, s.commandRules...)
	}
	return append([]string{"-@all"}, s.commandRules...)
}
