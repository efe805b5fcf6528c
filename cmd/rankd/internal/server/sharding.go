package server

// Sharding connects the server to the packages that serve an installation of many groups.
type Sharding struct {
	// Moved returns the error that sends a client of the cluster port to a group's leader. It must not block.
	Moved func(ctx Context, slot int, group string) string
}

// UseClusterPort marks a client of the cluster port. The driver calls it before the first Process.
func (c *Client) UseClusterPort() {
	c.batch.request.GroupOnly = true
	c.batch.request.Redirect = func(slot int, group string) string { return c.server.Sharding.Moved(newContext(c), slot, group) }
}

func (c *Client) onClusterPort() bool { return c.batch.request.Redirect != nil }

// OnClusterPort reports whether the client speaks the protocol of Redis Cluster.
func (ctx Context) OnClusterPort() bool { return ctx.client.onClusterPort() }

// LocalAddress is the address that the client has connected to.
func (ctx Context) LocalAddress() string { return ctx.client.handle.transport.LocalAddress() }
