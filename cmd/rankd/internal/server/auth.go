package server

import (
	"crypto/sha256"
	"crypto/subtle"
)

const defaultUser = "default"

func auth(c *client, args [][]byte) error {
	user := []byte(defaultUser)
	switch {
	case len(args) > 3:
		return errSyntax
	case len(args) == 3:
		user = args[1]
	case c.settings.Password == "":
		return replyError("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	}
	if err := c.authenticate(user, args[len(args)-1]); err != nil {
		return err
	}
	c.out.OK()
	return nil
}

// authenticate compares hashes, so that its time tells nothing of the length either.
func (c *client) authenticate(user, password []byte) error {
	given, wanted := sha256.Sum256(password), sha256.Sum256([]byte(c.settings.Password))
	matches := subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 || c.settings.Password == ""
	if !matches || string(user) != defaultUser {
		return replyError("WRONGPASS invalid username-password pair or user is disabled.")
	}
	c.setAuthenticated(true)
	return nil
}

func (c *client) setAuthenticated(authenticated bool) {
	if c.authenticated, c.input.Limits = authenticated, commandLimits; c.isStranger() {
		c.input.Limits = strangerLimits
	}
}

func (c *client) isStranger() bool { return !c.authenticated && c.settings.Password != "" }
