package server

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

func (c *client) authenticate(user, password []byte) error {
	if !c.settings.Admits(password) || string(user) != defaultUser {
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
