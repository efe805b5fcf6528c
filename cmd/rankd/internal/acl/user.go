// Package acl holds users and their rights, with the rules of Redis's access control lists.
//
// It knows nothing of connections or storage. A User never changes: applying rules gives a new one, so
// a check needs no lock. The package has its own tables of commands, so a user can be parsed without a server.
package acl

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"slices"
)

// DefaultName is the user of a connection that has not signed in.
const DefaultName = "default"

// These limits bound the memory of the users, and the time of a check.
const (
	MaxUsers     = 1000
	MaxNameBytes = 256
	MaxUserBytes = 64 << 10 // in the stored form

	// maxPasswordBytes keeps AUTH within the size of command that a client may send before it has signed in.
	maxPasswordBytes = 8 << 10

	maxPasswords = 64
	maxSelectors = 64
	maxPatterns  = 1024 // of keys and channels, in all selectors of a user
	maxRules     = 4096 // in one call of Apply, including those inside selectors
	maxRuleBytes = 2 * MaxUserBytes
)

// Error is a whole reply to a client.
type Error string

func (e Error) Error() string { return string(e) }

func errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

// ErrTooManyUsers is for the store, which enforces MaxUsers.
var ErrTooManyUsers = errorf("ERR there can be at most %d users", MaxUsers)

type passwordHash = [sha256.Size]byte

// User is a name with its passwords and rights. It is immutable.
type User struct {
	isUnrestricted bool
	name           string
	isEnabled      bool
	noPass         bool
	// skipsSanitizing is only shown. It concerns RESTORE, which rankd lacks.
	skipsSanitizing bool
	passwords       []passwordHash
	// selectors starts with the root selector, which has the rules outside parentheses.
	selectors []selector
}

// NewUser makes a user who is off and has no rights.
func NewUser(name string) (*User, error) {
	switch {
	case len(name) > MaxNameBytes:
		return nil, errorf("ERR a user's name can have at most %d bytes", MaxNameBytes)
	case hasSeparator(name):
		return nil, Error("ERR Usernames can't contain spaces or null characters")
	}
	return &User{name: name, selectors: make([]selector, 1)}, nil
}

// Default returns the default user as it is before any change. It needs no password and may do everything.
func Default() *User {
	root := selector{allKeys: true, allChannels: true, startsWithAll: true, commands: everyCommand}
	return &User{isUnrestricted: true, name: DefaultName, isEnabled: true, noPass: true, selectors: []selector{root}}
}

// Name returns the user's name.
func (u *User) Name() string { return u.name }

// Enabled reports whether the user may sign in.
func (u *User) Enabled() bool { return u.isEnabled }

// NoPass reports whether any password will do.
func (u *User) NoPass() bool { return u.noPass }

// Unrestricted reports whether Check allows every call.
func (u *User) Unrestricted() bool { return u.isUnrestricted }

// Accepts reports whether the user may sign in with a password. Its time does not depend on how much of a hash matches.
func (u *User) Accepts(password []byte) bool {
	given, matches := sha256.Sum256(password), 0
	for i := range u.passwords {
		matches |= subtle.ConstantTimeCompare(given[:], u.passwords[i][:])
	}
	return u.isEnabled && (u.noPass || matches == 1)
}

// WithPassword returns the user with one more password, and without nopass. An empty password changes nothing.
func (u *User) WithPassword(password string) *User {
	if password == "" {
		return u
	}
	changed := u.clone()
	changed.addPassword(sha256.Sum256([]byte(password)))
	return changed
}

func (u *User) addPassword(hash passwordHash) {
	u.noPass = false
	if !slices.Contains(u.passwords, hash) {
		u.passwords = append(u.passwords, hash)
	}
}

// clone returns a copy that rules may change. No rule changes a selector other than the root.
func (u *User) clone() *User {
	c := *u
	c.passwords, c.selectors = slices.Clone(u.passwords), slices.Clone(u.selectors)
	c.selectors[0] = u.selectors[0].clone()
	return &c
}

// finish must follow the last change of a user's rights.
func (u *User) finish() {
	u.isUnrestricted = slices.ContainsFunc(u.selectors, func(s selector) bool {
		return s.allKeys && s.allChannels && s.commands == everyCommand
	})
}
