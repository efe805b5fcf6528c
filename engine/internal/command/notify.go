package command

// EventClass is a kind of keyspace notification, which notify-keyspace-events selects by a letter.
type EventClass uint16

// The classes of the events that handlers raise.
const (
	genericEvents EventClass = 1 << iota
	stringEvents
	listEvents
	setEvents
	hashEvents
	sortedSetEvents
	streamEvents
)

// notify raises a keyspace notification for a key of the selected database. A handler calls it where Redis does, after the change.
func (ctx *Context) notify(class EventClass, event string, name []byte) {}
