package feed

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/wire"
)

// With many groups, each records the events of its own slots, which are one part of the feed. When slots arrive,
// the target raises its version above the source's and sets a gate. A reader gets the events behind a gate only
// once it has read the source's part as far as the move. So the events of one key stay in order.

// Places holds a version for each of some parts, by the part's name.
type Places map[string]int

func (p Places) raise(part string, version int) { p[part] = max(p[part], version) }

// A gate holds back the events after a version, until the reader has come to a version of another part.
type gate struct {
	after   int
	part    string
	version int
}

var gatesKey = []byte("feed-gates")

// maxGates bounds what each read decodes. Past it the oldest events are dropped. It is part of the log's format.
const maxGates = 4096

const maxGatesPerChunk = maxGates / 8

// followsFrom reports whether a reader that has passed an earlier gate can pass this one.
func (g gate) followsFrom(earlier gate) bool {
	return earlier.part == g.part && earlier.version >= g.version
}

// gates leaves out those that are before the oldest event.
func (l *log) gates(space *keyspace.Keyspace) (gates []gate) {
	key := space.Find(keyspace.InternalDB, gatesKey)
	for r := (wire.Reader{Data: texts.Get(&key)}); len(r.Data) > 0; {
		if g := (gate{r.Int(), string(r.Bytes()), r.Int()}); g.after >= l.chunkAt(0).after {
			gates = append(gates, g)
		}
	}
	return gates
}

// Needs returns how far a reader must have come in other parts to pass all gates.
func Needs(space *keyspace.Keyspace) Places {
	_, l := find(space)
	return l.needsFrom(space, 0)
}

func (l *log) needsFrom(space *keyspace.Keyspace, version int) Places {
	needs := Places{}
	for _, g := range l.gates(space) {
		if g.after >= version {
			needs.raise(g.part, g.version)
		}
	}
	return needs
}

// AppendDeparture encodes what the target of a move needs for Arrive. It takes the name of this group's part.
//
// The reader need only pass the last event that is not blank, and any gate after that. So it loses
// nothing if this group is removed later, with only blank events left unread.
func AppendDeparture(data []byte, space *keyspace.Keyspace, part string) []byte {
	_, l := find(space)
	last := l.lastVisible()
	needs := l.needsFrom(space, last)
	// A loss is reported once, by this part.
	maps.DeleteFunc(needs, func(_ string, version int) bool { return version == lostVersion })
	if last > l.id {
		needs.raise(part, last)
	}
	data = wire.AppendInt(data, Describe(space).Version)
	for _, name := range slices.Sorted(maps.Keys(needs)) {
		data = wire.AppendInt(wire.AppendBytes(data, name), needs[name])
	}
	return data
}

// lastVisible returns the version of the last event that is not blank, or else the one before the oldest event.
func (l *log) lastVisible() int {
	i := len(l.sealed)
	for i > 0 && l.chunkAt(i).count == 0 {
		i--
	}
	last := l.chunkAt(i).after
	var d decoder
	for d.reset(l.chunkAt(i)); d.next(); {
		if d.event.Type != blank {
			last = d.event.Version
		}
	}
	return last
}

// Arrive must be called before slots that a move has brought get any event. It takes the name of this group's part.
// The departure may be from before the feed was started anew, and then only its version counts.
func Arrive(space *keyspace.Keyspace, part string, departure []byte, isSameFeed bool) {
	o := origins{needs: Places{}}
	o.add(departure, isSameFeed)
	o.arrive(space, part)
}

// origins gathers departures.
type origins struct {
	version int
	needs   Places
}

func (o *origins) add(departure []byte, isSameFeed bool) {
	r := wire.Reader{Data: departure}
	o.version = max(o.version, r.Int())
	for isSameFeed && len(r.Data) > 0 && r.Err == nil {
		o.needs.raise(string(r.Bytes()), r.Int())
	}
}

// arrive changes nothing if the part's later events already come after the origins.
func (o *origins) arrive(space *keyspace.Keyspace, part string) {
	recorder := recorderOf(space)
	if recorder == nil {
		return
	}
	l := recorder.log
	gates := l.gates(space)
	before := len(gates)
	for _, name := range slices.Sorted(maps.Keys(o.needs)) {
		if g := (gate{l.last, name, o.needs[name]}); name != part && !slices.ContainsFunc(gates, g.followsFrom) {
			gates = append(gates, g)
		}
	}
	if len(gates) == before && l.last >= o.version {
		return
	}
	// A reader meets the gates even if no other event follows, and so learns if their part has been removed.
	l.appendBlank(space, o.version)
	// Gates are dropped with their chunk, so the latest events must not share one with most of them.
	if len(gates) >= maxGatesPerChunk && gates[len(gates)-maxGatesPerChunk].after >= l.open.after {
		l.seal()
	}
	for len(gates) > maxGates {
		l.seal()
		l.dropOldest(space)
		gates = slices.DeleteFunc(gates, func(g gate) bool { return g.after < l.chunkAt(0).after })
	}
	var encoded []byte
	for _, g := range gates {
		encoded = wire.AppendInt(wire.AppendBytes(wire.AppendInt(encoded, g.after), g.part), g.version)
	}
	key := space.Find(keyspace.InternalDB, gatesKey)
	texts.Set(&key, encoded)
}

// lostVersion is below the version of any event.
const lostVersion = 1

// MarkLoss gives a gap to every reader that has begun before now, because keys have gone without an event.
// It sets a gate for a part that never existed, which a reader takes for a removed one with unread events.
func MarkLoss(space *keyspace.Keyspace, part string) {
	_, _, last := Bounds(space)
	departure := wire.AppendBytes(wire.AppendInt(nil, 0), strconv.FormatInt(int64(last), cursorBase))
	Arrive(space, part, wire.AppendInt(departure, lostVersion), true)
}

// RaiseVersion gives every later event a higher version.
func RaiseVersion(space *keyspace.Keyspace, version int) {
	if r := recorderOf(space); r != nil && Describe(space).Version < version {
		r.log.appendBlank(space, version)
	}
}

// appendBlank takes at least the given version. A version follows from a time, so the event's time may be ahead of the log time.
func (l *log) appendBlank(space *keyspace.Keyspace, version int) {
	l.appendAt(space, &Event{Type: blank}, max(space.Time(), (version+versionsPerMillisecond-1)/versionsPerMillisecond))
}

// Page says where a read of a part has ended.
type Page struct {
	Next int
	// Awaited has what the reader lacks for the gate at Next, if there is one.
	Awaited Places
}

// ReadPart is Read for one part of the feed. A reader without a place in this part starts with the part's first event.
func ReadPart(space *keyspace.Keyspace, part string, places Places, pattern []byte, visit func(*Event) (accepted bool)) (Page, error) {
	_, l := find(space)
	from, limit, awaited := max(places[part], l.id), math.MaxInt, Places{}
	for _, g := range l.gates(space) {
		if from <= g.after && g.after <= limit && places[g.part] < g.version {
			limit = g.after
			awaited.raise(g.part, g.version)
		}
	}
	next, _, err := l.read(space, Cursor{l.id, from}, limit, pattern, visit)
	if next.version != limit {
		awaited = nil
	}
	return Page{next.version, awaited}, err
}

// Bounds returns the version at which the feed was started, the one before the oldest event, and that of the latest.
func Bounds(space *keyspace.Keyspace) (start, oldest, last int) {
	_, l := find(space)
	return l.id, l.chunkAt(0).after, l.last
}
