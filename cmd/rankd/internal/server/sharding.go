package server

// UseClusterPort marks a client of the cluster port. The driver calls it before the first Process.
func (c *Client) UseClusterPort() {
	c.batch.request.GroupOnly, c.batch.request.Redirect = true, c.redirect
}

func (c *Client) onClusterPort() bool { return c.batch.request.Redirect != nil }

// OnClusterPort reports whether the client speaks the protocol of Redis Cluster.
func (ctx Context) OnClusterPort() bool { return ctx.client.onClusterPort() }
