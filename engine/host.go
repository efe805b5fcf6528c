package engine

import (
	"context"
	"time"

	"rankd/engine/internal/keyspace"
	"rankd/engine/part"
	"rankd/engine/slot"
)

// Host is the server around an engine. The engine never stores what these methods
// return, although a script may store it. The methods may be called with the engine locked.
type Host interface {
	// KeyChanged and Flushed are called while an entry applies. The argument by is the
	// client that made the change, or nil on replay. Flushed is also called for a swap of
	// databases, and after a restore. A change of a spread board's part comes under the board's name.
	KeyChanged(db int, name []byte, by Caller)
	Flushed()
	// Publish delivers a message, and Audience counts the clients that a message would reach.
	Publish(channel, message []byte) (receivers int)
	Audience(channel []byte) int
	// StartScript gives a script its limits. The engine calls done when the script ends.
	StartScript() (ctx context.Context, budgetBytes int, done func())
	// Runs reports whether the host has a command of its own by this name.
	Runs(name []byte) bool
	Now() time.Time
}

// ShardHost is a Host that has shard channels. With any other host, SPUBLISH reaches nobody.
type ShardHost interface {
	PublishToShard(channel, message []byte) (receivers int)
	ShardAudience(channel []byte) int
}

// GroupingHost is a Host that reports changed keys in groups.
type GroupingHost interface {
	// EndChanges follows the calls of KeyChanged for one request, before that request is answered.
	// It is also called at the end of an entry, for the changes that no request has made.
	EndChanges()
}

// RelayHost is a Host that passes messages on to other groups.
type RelayHost interface {
	// Relay is called beside Publish or PublishToShard for each message of the log, once sharding is on.
	// The number of the message's entry is the same on every node of the group.
	Relay(entry int, toShard bool, channel, message []byte)
}

// relay leaves out a message that is not logged. That happens only on a node that no other can reach.
func (x *executor) relay(toShard bool, channel, message []byte) {
	e := x.engine
	if x != e.writer || e.Slots() == nil {
		return
	}
	if host, ok := e.host.(RelayHost); ok {
		host.Relay(e.space.Entries(), toShard, channel, message)
	}
}

// SetHost must be called before the engine serves clients. Until then nobody is told
// of changes or messages, which is what recovery needs.
func (e *Engine) SetHost(host Host) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if host != nil {
		e.host = host
	}
	if shards, ok := host.(ShardHost); ok {
		e.shards = shards
	}
	if groups, ok := host.(GroupingHost); ok {
		e.groups = groups
	}
	e.hasRecovered = true
	e.publishUsers(e.Users())
}

type noHost struct{}

func (noHost) KeyChanged(int, []byte, Caller) {}
func (noHost) Flushed()                       {}
func (noHost) Publish(_, _ []byte) int        { return 0 }
func (noHost) Audience([]byte) int            { return 0 }
func (noHost) PublishToShard(_, _ []byte) int { return 0 }
func (noHost) ShardAudience([]byte) int       { return 0 }
func (noHost) EndChanges()                    {}
func (noHost) Runs([]byte) bool               { return false }
func (noHost) Now() time.Time                 { return time.UnixMilli(0) }

func (noHost) StartScript() (context.Context, int, func()) {
	return context.Background(), maxDryRunBytes, func() {}
}

// hostListener tells the host of the changes that the writing executor makes. It implements keyspace.Listener.
type hostListener struct{ engine *Engine }

func (l *hostListener) Changed(change keyspace.Change) {
	if l.engine.writer.request != nil {
		l.engine.callHasChanged = true
	}
	switch {
	case change.Op == keyspace.Flushed, change.Op == keyspace.Swapped:
		l.engine.host.Flushed()
	case !change.RepeatsKey && change.DB != keyspace.InternalDB:
		// A part changes quietly only while it serves no reads, so nobody has cached what changes.
		space := l.engine.space
		if name := space.VisibleName(change.Key); len(name) == len(change.Key) || !space.IsQuiet() {
			l.engine.host.KeyChanged(change.DB, name, l.caller())
		}
	}
}

// reportLeavingParts must be called before the group stops serving some slots. Those who follow a spread board
// know it by its name, which does not tell them that this group will miss the next change of a part.
func (x *executor) reportLeavingParts(leaving slot.Set) {
	if leaving.Len() == 0 {
		return
	}
	space := x.ctx.Space
	for key := range space.SpreadKeys() {
		if name, isPart := part.Parse(key.Name()); isPart && leaving.Has(slot.Of(key.Name())) {
			x.engine.host.KeyChanged(key.DB(), name.Board, nil)
		}
	}
}

func (l *hostListener) caller() Caller {
	if request := l.engine.writer.request; request != nil {
		return request.Caller
	}
	return nil
}
