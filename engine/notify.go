package engine

import (
	"bytes"
	"slices"

	"rankd/engine/internal/command"
	"rankd/engine/internal/notify"
)

// KeyspaceEvents is a value of Redis's setting notify-keyspace-events. The zero value selects no events.
type KeyspaceEvents struct{ flags notify.Flags }

// ParseKeyspaceEvents reads the setting's letters. Its error has Redis's wording.
func ParseKeyspaceEvents(letters string) (KeyspaceEvents, error) {
	flags, err := notify.ParseFlags(letters)
	return KeyspaceEvents{flags}, err
}

// String gives the letters as Redis's CONFIG GET does.
func (k KeyspaceEvents) String() string { return k.flags.String() }

// Letters gives the text that parses to the same value. String may leave some out.
func (k KeyspaceEvents) Letters() string { return k.flags.Letters() }

// SetKeyspaceEvents selects the notifications that go to Host.Publish. It never waits.
func (e *Engine) SetKeyspaceEvents(events KeyspaceEvents) { e.notifier.SetFlags(events.flags) }

// ListenForEvents passes the notifications that another node has selected to publish, until stop is called.
// The function publish is called with the engine locked, and must not keep its arguments.
func (e *Engine) ListenForEvents(events KeyspaceEvents, publish func(channel, message []byte)) (stop func()) {
	return e.notifier.Listen(events.flags, publish)
}

// MayPublish reports whether a call may send a message. A script counts if its source or an
// argument spells the command in lower, upper or title case. It takes no lock of the data.
func (e *Engine) MayPublish(call Call) bool {
	definition := call.Command.definition
	switch {
	case call.Transaction != nil:
		return slices.ContainsFunc(call.Transaction.Calls, e.MayPublish)
	case definition.Script == nil:
		return definition.Flags&command.Publishes != 0
	case definition.Script.BySHA:
		program, err := e.resolveScript(call)
		if err == nil && spellsPublish(program.Source) {
			return true
		}
	}
	return slices.ContainsFunc(call.Args[1:], spellsPublish)
}

func spellsPublish(text []byte) bool {
	return bytes.Contains(text, []byte("ublish")) || bytes.Contains(text, []byte("PUBLISH"))
}
