package command

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/notify"
	"rankd/engine/internal/value/sets"
)

// EventClass is a kind of keyspace notification, which notify-keyspace-events selects by a letter.
type EventClass = notify.Flags

// The classes of the events that handlers raise.
const (
	genericEvents   = notify.Generic
	stringEvents    = notify.String
	listEvents      = notify.List
	setEvents       = notify.Set
	hashEvents      = notify.Hash
	sortedSetEvents = notify.SortedSet
	streamEvents    = notify.Stream
)

// notify raises a keyspace notification for a key of the selected database. A handler calls it where Redis does, after the change.
func (ctx *Context) notify(class EventClass, event string, name []byte) {
	ctx.Space.Notify(class, event, ctx.DB, name)
}

// notifyFields is notify for a change to some fields of a hash.
func (ctx *Context) notifyFields(event string, name []byte, fields ...[]byte) {
	ctx.Space.Notify(hashEvents, event, ctx.DB, name, fields...)
}

// notifyRemoved raises the event of a command that has removed some members, unless their number is 0.
func notifyRemoved(key *keyspace.Key, class EventClass, event string, members int) {
	if members > 0 {
		key.Notify(class, event)
		key.NotifyIfDeleted()
	}
}

// notifyIfMissing is for a key that a write reads. The lookup does this for a command that only reads.
func notifyIfMissing(key *keyspace.Key) {
	if !key.Exists() {
		key.Notify(notify.KeyMiss, "keymiss")
	}
}

// notifyMissingSources is notifyIfMissing for the keys after the destination of a command that stores its result.
func (ctx *Context) notifyMissingSources(args [][]byte) {
	if ctx.Space.Notifier.Wants(notify.KeyMiss) {
		names, _ := ctx.Command.KeysOf(args)
		for _, name := range names[1:] {
			notifyIfMissing(new(ctx.Space.Find(ctx.DB, name)))
		}
	}
}

// transfer calls move to give a target the value of another key, and raises the events in Redis's order.
// An empty sourceEvent is none.
func transfer(source, target *keyspace.Key, sourceEvent, targetEvent string, move func()) {
	old := target.Kind()
	target.Space().Quietly(move)
	target.Notify(notify.New, "new")
	if sourceEvent != "" {
		source.Notify(genericEvents, sourceEvent)
	}
	target.Notify(genericEvents, targetEvent)
	target.NotifyOverwritten(old)
}

func membersClass(kind keyspace.Kind) EventClass {
	if kind == sets.Set {
		return setEvents
	}
	return sortedSetEvents
}
