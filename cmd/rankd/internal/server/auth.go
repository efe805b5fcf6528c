package server

import "rankd/cmd/rankd/internal/reply"

const defaultUser = "default"

func auth(c *Client, args [][]byte) error {
	user := []byte(defaultUser)
	switch {
	case len(args) > 3:
		return reply.ErrSyntax
	case len(args) == 3:
		user = args[1]
	case c.session.settings.Password == "":
		return reply.Error("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	}
	if err := authenticate(c, user, args[len(args)-1]); err != nil {
		return err
	}
	c.out.OK()
	return nil
}

func authenticate(c *Client, user, password []byte) error {
	if !c.session.settings.Admits(password) || string(user) != defaultUser {
		return reply.Error("WRONGPASS invalid username-password pair or user is disabled.")
	}
	c.setAuthenticated(true)
	return nil
}
