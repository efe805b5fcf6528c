package server

import (
	"maps"
	"slices"

	"rankd/cmd/rankd/internal/pubsub"
	"rankd/engine"
	"rankd/engine/glob"
	"rankd/engine/resp"
)

const (
	// maxUnreadMessageBytes is how far a subscriber may fall behind, as in Redis.
	maxUnreadMessageBytes = 32 << 20
	maxSubscriptionBytes  = 128 << 20
	subscriptionBytes     = 256 // beside its name
)

type subscriptions struct {
	names     [pubsub.Kinds]map[string]bool
	sizeBytes int
	most      int // the maps keep the size that they had with this many names
}

// memoryBytes counts the broker's part too.
func (s *subscriptions) memoryBytes() int {
	const slotBytes = 48
	return 2*s.sizeBytes + s.most*slotBytes
}

func (s *subscriptions) len() int { return len(s.names[pubsub.Channel]) + len(s.names[pubsub.Pattern]) }

// isOnlyListening reports whether messages could be mistaken for replies.
func (c *client) isOnlyListening() bool { return c.subscriptions.sizeBytes > 0 && !c.out.RESP3 }

var kindPrefixes = [pubsub.Kinds]string{pubsub.Pattern: "p"}

func subscribe(kind pubsub.Kind) handler {
	return func(c *client, args [][]byte) error {
		s := &c.subscriptions
		extraBytes := resp.ArgsBytes(args) + len(args)*subscriptionBytes
		if s.sizeBytes+extraBytes > maxSubscriptionBytes {
			return errorf("ERR the subscriptions would take more than %d bytes", maxSubscriptionBytes)
		}
		if !c.sessionMayGrow(2 * extraBytes) {
			return errNoMemoryForCommand
		}
		if s.names[kind] == nil {
			s.names[kind] = map[string]bool{}
		}
		for _, arg := range args[1:] {
			name := string(arg)
			if !s.names[kind][name] {
				s.names[kind][name] = true
				s.sizeBytes += len(name) + subscriptionBytes
				s.most = max(s.most, s.len())
			}
			c.tellMailbox()
			c.server.broker.Subscribe(kind, name, c)
			c.confirm(kindPrefixes[kind]+"subscribe", &name)
		}
		return nil
	}
}

func unsubscribe(kind pubsub.Kind) handler {
	return func(c *client, args [][]byte) error {
		var names []string
		for _, arg := range args[1:] {
			names = append(names, string(arg))
		}
		if names == nil {
			names = slices.Sorted(maps.Keys(c.subscriptions.names[kind]))
		}
		if names == nil {
			c.confirm(kindPrefixes[kind]+"unsubscribe", nil)
		}
		for _, name := range names {
			c.dropSubscription(kind, name)
			c.tellMailbox() // The last messages go before the confirmation.
			c.confirm(kindPrefixes[kind]+"unsubscribe", &name)
		}
		return nil
	}
}

func (c *client) confirm(action string, name *string) {
	c.out.Push(3)
	if c.out.Text(action); name != nil {
		c.out.Text(*name)
	} else {
		c.out.Null()
	}
	c.out.Int(c.subscriptions.len())
}

func (c *client) dropSubscription(kind pubsub.Kind, name string) {
	if s := &c.subscriptions; s.names[kind][name] {
		delete(s.names[kind], name)
		s.sizeBytes -= len(name) + subscriptionBytes
		c.server.broker.Unsubscribe(kind, name, c)
		if s.len() == 0 {
			*s = subscriptions{}
		}
	}
}

func (c *client) dropSubscriptions() {
	for kind := range pubsub.Kinds {
		for name := range c.subscriptions.names[kind] {
			c.dropSubscription(kind, name)
		}
	}
}

// Deliver implements pubsub.Subscriber.
func (c *client) Deliver(pattern, channel, message []byte) {
	c.push(min(maxUnreadMessageBytes, c.server.settings.Load().OutputLimitBytes), false, func(box *mailbox) {
		out := &box.pending
		if pattern != nil {
			out.Push(4)
			out.Text("pmessage")
			out.Bulk(pattern)
		} else {
			out.Push(3)
			out.Text("message")
		}
		out.Bulk(channel)
		out.Bulk(message)
	})
}

func pingWhileListening(c *client, args [][]byte) error {
	if len(args) > 2 {
		return engine.ArityError("ping")
	}
	c.out.Array(2)
	c.out.Text("pong")
	if len(args) == 2 {
		c.out.Bulk(args[1])
	} else {
		c.out.Text("")
	}
	return nil
}

func pubsubChannels(c *client, args [][]byte) error {
	if len(args) > 3 {
		return errSubcommandArgs(args)
	}
	replyTexts(&c.out, slices.DeleteFunc(c.server.broker.Names(pubsub.Channel), func(name string) bool {
		return len(args) == 3 && !glob.Match(args[2], []byte(name))
	}))
	return nil
}

func pubsubNumSub(c *client, args [][]byte) error {
	c.out.Array(2 * len(args[2:]))
	for _, channel := range args[2:] {
		c.out.Bulk(channel)
		c.out.Int(c.server.broker.Subscribers(channel))
	}
	return nil
}

func pubsubNumPat(c *client, _ [][]byte) error {
	c.out.Int(c.server.broker.Count(pubsub.Pattern))
	return nil
}
