package server

// This file connects the clients that are pushed to, or that wait, with the other groups.

import (
	"rankd/cmd/rankd/internal/pubsub"
	"rankd/cmd/rankd/internal/relay"
	"rankd/cmd/rankd/internal/router"
	"rankd/engine"
	"rankd/engine/handover"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

func (s *Server) startRelay() {
	if s.Groups == nil {
		return
	}
	s.relay = relay.New(relay.Options{
		Node: s.node, Groups: s.Groups, Broker: &s.broker, Tracking: s.tracking, Blocking: s.blocking, TopLists: s.topLists,
	})
	s.relay.SelectEvents(s.Settings().KeyspaceEvents)
	s.topLists.UseGroups(foreignBoards{s})
	s.background.Go(func() { s.relay.Run(s.closed) })
	s.background.Go(s.followSlots)
}

func (s *Server) isSharded() bool { return s.node.Engine().Slots() != nil }

// awaitGroups holds back the replies of the running command until other groups know of its effect.
func (c *Client) awaitGroups(confirmation relay.Confirmation) {
	if len(confirmation) == 0 {
		return
	}
	earlier := c.task // A transaction may have several such commands.
	c.task = func() {
		if earlier != nil {
			earlier()
		}
		confirmation.Wait()
	}
}

// announceSettings must follow a change of the settings.
func (c *Client) announceSettings() {
	if s := c.server; s.relay != nil {
		c.awaitGroups(s.relay.SelectEvents(s.Settings().KeyspaceEvents))
	}
}

func (c *Client) announceSubscriptions(kind pubsub.Kind, names [][]byte) {
	c.awaitGroups(c.server.relay.Subscribed(kind, names))
	if kind == pubsub.ShardChannel && c.onClusterPort() {
		c.leaveStrayChannels() // A slot may have left since dispatch checked it.
	}
}

// followSlots tells all who depend on a slot when it comes or goes. A move changes no key, so nothing else would.
func (s *Server) followSlots() {
	var seen *handover.Table
	for {
		table, changed := s.node.Engine().WatchSlots()
		if table != nil {
			if left := slotsThatLeft(seen, table); left.Len() > 0 {
				s.tracking.SlotsLeft(&left)
				s.wakeShardSubscribers(&left)
			}
			s.blocking.AllChanged()
			s.topLists.AllChanged()
		}
		seen = table
		select {
		case <-s.closed:
			return
		case <-changed:
		}
	}
}

// slotsThatLeft includes the slots that may have come and gone, or gone and come back, between two tables.
func slotsThatLeft(before, after *handover.Table) (left slot.Set) {
	for n := range slot.Count {
		now := after.Claims.Of(n)
		was := handover.Claim{Owner: after.Group, Epoch: now.Epoch} // Before sharding, a group has every slot.
		if before != nil {
			was = before.Claims.Of(n)
		}
		hasArrived := was.Owner != after.Group && now.Owner == after.Group
		if !hasArrived && (was.Owner != now.Owner || was.Epoch != now.Epoch) {
			left.Add(n)
		}
	}
	return left
}

func (s *Server) wakeShardSubscribers(left *slot.Set) {
	s.broker.Visit(pubsub.ShardChannel, func(name []byte) bool { return left.Has(slot.Of(name)) }, func(subscriber pubsub.Subscriber) {
		if m := subscriber.(shardSubscriber).mailbox; m.IsGroupOnly() {
			m.hasStrayChannels.Store(true)
			m.owner.transport.Wake()
		}
	})
}

// leaveStrayChannels ends the subscriptions to shard channels of other groups, as Redis Cluster does.
func (c *Client) leaveStrayChannels() {
	c.handle.mailbox.hasStrayChannels.Store(false)
	table, subscriptions := c.server.node.Engine().Slots(), &c.session.subscriptions
	for name := range subscriptions.names[pubsub.ShardChannel] {
		if table.Claims.Of(slot.Of([]byte(name))).Owner != table.Group {
			subscriptions.remove(c.server, &c.handle.mailbox, pubsub.ShardChannel, name)
			c.out.updatePushFormat()
			confirmSubscription(c, pubsub.ShardChannel, "unsubscribe", &name)
		}
	}
}

// keepPublishOrder follows the dispatch of a command. If that may publish through another group than the client's
// last message took, it waits until that message has been delivered. It returns true if it has to wait.
func (c *Client) keepPublishOrder() (waits bool) {
	s, calls := c.server, c.batch.request.Calls
	if len(calls) == 0 || !s.node.Engine().MayPublish(calls[len(calls)-1]) {
		return false
	}
	call, view := calls[len(calls)-1], s.Groups.View()
	if view == nil {
		return false
	}
	group := view.Self
	if n := call.Slot(); n >= 0 && view.Owner(n) != nil {
		group = view.Owner(n)
	}
	last := c.session.publishedIn
	c.session.publishedIn = group.Name
	if last == "" || last == group.Name {
		return false
	}
	c.batch.request.Calls = calls[:len(calls)-1]
	c.afterBatch(func() {
		c.afterTask(func() { s.relay.Fence(last) }, func() {
			c.batch.add(call)
			c.unfinished = true
		})
	})
	return true
}

// foreignBoards implements toplist.Groups.
type foreignBoards struct{ server *Server }

func (f foreignBoards) Owner(key []byte) string {
	if view := f.server.Groups.View(); view != nil {
		if owner := view.Owner(slot.Of(key)); owner != nil && !owner.IsLocal {
			return owner.Name
		}
	}
	return ""
}

func (f foreignBoards) Read(group string, keys [][]byte, calls []engine.Call, out *resp.Writer) (isFollowed func(key []byte) bool) {
	s := f.server
	s.relay.Track(keys).Wait()
	ticket := s.relay.Ticket()
	request := new(router.Request)
	request.Calls, request.Out = calls, out
	s.Router.RunOn(group, request)
	return func(key []byte) bool { return s.relay.IsTracked(group, key, ticket) }
}

func (f foreignBoards) ReadSpread(key []byte, calls []engine.Call, out *resp.Writer) (isSpread, isFollowed bool) {
	s := f.server
	layout := s.Router.Layout(key)
	if layout == nil {
		var err error
		layout, err = s.Router.FindLayout(key)
		if layout == nil {
			return err != nil, false
		}
	}
	s.relay.TrackParts(key, layout).Wait()
	ticket, sources := s.relay.Ticket(), answeringGroups{}
	request := &router.Request{Observer: sources}
	request.Out = out
	s.Router.RunAll(request, calls)
	for group := range sources {
		if !s.relay.IsTracked(group, key, ticket) {
			return true, false
		}
	}
	return true, true
}

// answeringGroups is a router.Observer that notes the groups whose data a request has read.
type answeringGroups map[string]bool

func (g answeringGroups) Forwarded(group string, _ *engine.Call) { g[group] = true }

func (answeringGroups) Answered(*engine.Call, string) {}
