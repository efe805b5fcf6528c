package server

import (
	"maps"
	"slices"

	"rankd/cmd/rankd/internal/pubsub"
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/toplist"
	"rankd/engine"
	"rankd/engine/glob"
	"rankd/engine/resp"
)

const (
	maxSubscriptionBytes = 128 << 20
	subscriptionBytes    = 256 // the memory of one subscription, beside its name
)

// subscriptions lists the channels and patterns of one client.
type subscriptions struct {
	names     [pubsub.Kinds]map[string]bool
	sizeBytes int
	peak      int // the most names that the maps have held, since maps never shrink
}

// memoryBytes includes the broker's records of the subscriptions.
func (s *subscriptions) memoryBytes() int {
	const slotBytes = 48
	return 2*s.sizeBytes + s.peak*slotBytes
}

func (s *subscriptions) len() int {
	return s.countBeside(pubsub.Channel) + s.countBeside(pubsub.ShardChannel)
}

// countBeside is the number in the confirmations of a kind. Redis counts shard channels apart from the other two kinds.
func (s *subscriptions) countBeside(kind pubsub.Kind) int {
	if kind == pubsub.ShardChannel {
		return len(s.names[kind])
	}
	return len(s.names[pubsub.Channel]) + len(s.names[pubsub.Pattern])
}

// add only lists the name. The caller subscribes at the broker once the mailbox expects messages.
func (s *subscriptions) add(kind pubsub.Kind, name string) {
	if s.names[kind] == nil {
		s.names[kind] = map[string]bool{}
	}
	if !s.names[kind][name] {
		s.names[kind][name] = true
		s.sizeBytes += len(name) + subscriptionBytes
		s.peak = max(s.peak, s.len())
	}
}

func (s *subscriptions) remove(server *Server, subscriber *mailbox, kind pubsub.Kind, name string) {
	if !s.names[kind][name] {
		return
	}
	delete(s.names[kind], name)
	s.sizeBytes -= len(name) + subscriptionBytes
	server.broker.Unsubscribe(kind, name, subscriber.asSubscriber(kind))
	if server.isSharded() {
		server.relay.Unsubscribed(kind, name)
	}
	if kind == pubsub.Channel && toplist.IsChannel(name) {
		server.topLists.Unsubscribe(name, subscriber)
	}
	if s.len() == 0 {
		*s = subscriptions{}
	}
}

func (s *subscriptions) removeAll(server *Server, subscriber *mailbox) {
	for kind := range pubsub.Kinds {
		for name := range s.names[kind] {
			s.remove(server, subscriber, kind, name)
		}
	}
}

var kindPrefixes = [pubsub.Kinds]string{pubsub.Pattern: "p", pubsub.ShardChannel: "s"}

func subscribe(kind pubsub.Kind) handler {
	return func(c *Client, args [][]byte) error {
		if kind == pubsub.ShardChannel && c.session.isInExec {
			return reply.Error("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client")
		}
		s := &c.session.subscriptions
		extraBytes := resp.ArgsBytes(args) + len(args)*subscriptionBytes
		if s.sizeBytes+extraBytes > maxSubscriptionBytes {
			return reply.Errorf("ERR the subscriptions would take more than %d bytes", maxSubscriptionBytes)
		}
		if kind == pubsub.Channel {
			if err := c.server.topLists.Check(args[1:]); err != nil {
				return err
			}
		}
		if !c.session.reserve(2 * extraBytes) {
			return errNoMemoryForCommand
		}
		c.handle.mailbox.isGroupOnly.Store(c.onClusterPort())
		for _, arg := range args[1:] {
			name := string(arg)
			isNewTopList := kind == pubsub.Channel && toplist.IsChannel(name) && !s.names[kind][name]
			s.add(kind, name)
			c.out.updatePushFormat()
			c.server.broker.Subscribe(kind, name, c.handle.mailbox.asSubscriber(kind))
			confirmSubscription(c, kind, "subscribe", &name)
			if isNewTopList {
				c.server.topLists.Subscribe(name, &c.handle.mailbox)
			}
		}
		if c.server.isSharded() {
			c.announceSubscriptions(kind, args[1:])
		}
		return nil
	}
}

func unsubscribe(kind pubsub.Kind) handler {
	return func(c *Client, args [][]byte) error {
		var names []string
		for _, arg := range args[1:] {
			names = append(names, string(arg))
		}
		if names == nil {
			names = slices.Sorted(maps.Keys(c.session.subscriptions.names[kind]))
		}
		if names == nil {
			confirmSubscription(c, kind, "unsubscribe", nil)
		}
		for _, name := range names {
			c.session.subscriptions.remove(c.server, &c.handle.mailbox, kind, name)
			c.out.updatePushFormat() // This also writes the last messages, which must come before the confirmation.
			confirmSubscription(c, kind, "unsubscribe", &name)
		}
		return nil
	}
}

func confirmSubscription(c *Client, kind pubsub.Kind, action string, name *string) {
	c.out.beginPush()
	defer c.out.endPush()
	c.out.Push(3)
	c.out.Text(kindPrefixes[kind] + action)
	if name != nil {
		c.out.Text(*name)
	} else {
		c.out.Null()
	}
	c.out.Int(c.session.subscriptions.countBeside(kind))
}

func pingWhileSubscribed(c *Client, args [][]byte) error {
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

func pubsubChannels(kind pubsub.Kind) handler {
	return func(c *Client, args [][]byte) error {
		if len(args) > 3 {
			return reply.SubcommandArgsError(args)
		}
		reply.Texts(&c.out.Writer, slices.DeleteFunc(c.server.broker.Names(kind), func(name string) bool {
			return len(args) == 3 && !glob.Match(args[2], []byte(name))
		}))
		return nil
	}
}

func pubsubNumSub(kind pubsub.Kind) handler {
	return func(c *Client, args [][]byte) error {
		c.out.Array(2 * len(args[2:]))
		for _, channel := range args[2:] {
			c.out.Bulk(channel)
			c.out.Int(c.server.broker.Subscribers(kind, channel))
		}
		return nil
	}
}

func pubsubNumPat(c *Client, _ [][]byte) error {
	c.out.Int(c.server.broker.Count(pubsub.Pattern))
	return nil
}
