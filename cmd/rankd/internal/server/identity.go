package server

func clientID(c *client, _ [][]byte) error {
	c.out.Int(c.id)
	return nil
}

func clientSetName(c *client, args [][]byte) error {
	if !isPlainWord(args[2]) {
		return errClientName
	}
	c.name = string(args[2])
	c.out.OK()
	return nil
}

func clientGetName(c *client, _ [][]byte) error {
	if c.name == "" {
		c.out.Null()
	} else {
		c.out.Text(c.name)
	}
	return nil
}

func clientSetInfo(c *client, args [][]byte) error {
	field := &c.shown.library
	if is(args[2], "lib-ver") {
		field = &c.shown.libraryVersion
	} else if !is(args[2], "lib-name") {
		return errorf("ERR Unrecognized option '%s'", clipped(args[2]))
	}
	if !isPlainWord(args[3]) {
		return errorf("ERR %s cannot contain spaces, newlines or special characters.", args[2])
	}
	c.shown.mu.Lock()
	defer c.shown.mu.Unlock()
	*field = string(args[3])
	c.out.OK()
	return nil
}

func clientSwitch(c *client, args [][]byte) error {
	if !is(args[2], "on") && !is(args[2], "off") {
		return errSyntax
	}
	c.out.OK()
	return nil
}
