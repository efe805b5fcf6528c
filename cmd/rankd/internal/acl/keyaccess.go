package acl

// KeyAccess returns the access that the command needs to its first key, and to each further key.
func (c *Command) KeyAccess() (first, others Access) { return c.firstKey, c.otherKeys }
