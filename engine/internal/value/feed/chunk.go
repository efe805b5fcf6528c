package feed

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/score"
	"rankd/engine/internal/wire"
)

// chunk holds consecutive events, and can be decoded without any other chunk. Snapshots store its data as it is.
//
// An event starts with a byte of its type and flags. Its time and its tie are differences from the previous
// ones, and its version follows from its time. Its source is spelled out once in a chunk, and is a number after that.
type chunk struct {
	after int // the version before its first event
	count int // the events that are not blank
	data  []byte
}

const (
	typeMask = 1<<3 - 1

	hasTime = 1 << (iota + 2)
	hasSource
	hasPrevious
	hasData
	hasTie
)

// sizeBytes depends only on the events, because it decides which of them are dropped.
func (c *chunk) sizeBytes() int {
	const overheadBytes = 64
	return overheadBytes + len(c.data)
}

// encoder builds a chunk.
type encoder struct {
	chunk
	time            int
	tie             int64
	sources         map[string]int // numbers the encoded sources
	source, scratch []byte         // source is that of the previous event, encoded
}

// reset starts a chunk, and reuses the memory of the previous one unless a huge event has grown it.
func (e *encoder) reset(after int) {
	if cap(e.data) > 4*maxChunkBytes {
		*e = encoder{}
	}
	clear(e.sources)
	e.chunk, e.time, e.tie, e.source = chunk{after: after, data: e.data[:0]}, 0, 0, e.source[:0]
}

// copyOfChunk has no spare capacity, and stays valid while the encoder goes on.
func (e *encoder) copyOfChunk() chunk { return chunk{e.after, e.count, bytes.Clone(e.data)} }

func (e *encoder) append(event *Event) {
	start, head := len(e.data), byte(event.Type)
	e.data = append(e.data, 0)
	if event.Time != e.time {
		head |= hasTime
		e.data, e.time = wire.AppendSignedInt(e.data, int64(event.Time-e.time)), event.Time
	}
	if event.Type != blank {
		e.count++
		head |= e.appendSource(&event.Source)
		head |= e.appendRow(event)
	}
	e.data[start] = head
}

func (e *encoder) appendSource(source *Source) (flags byte) {
	encoded := append(e.scratch[:0], byte(source.DB), source.Format.Len)
	encoded = wire.AppendBytes(wire.AppendInt(encoded, source.Season), source.Key)
	if bytes.Equal(encoded, e.source) {
		e.scratch = encoded
		return 0
	}
	e.source, e.scratch = encoded, e.source
	if number, isKnown := e.sources[string(encoded)]; isKnown {
		e.data = wire.AppendInt(e.data, number)
		return hasSource
	}
	if e.sources == nil {
		e.sources = map[string]int{}
	}
	e.sources[string(encoded)] = len(e.sources) + 1
	e.data = append(wire.AppendInt(e.data, 0), encoded...)
	return hasSource
}

func (e *encoder) appendRow(event *Event) (flags byte) {
	data := wire.AppendValue(e.data, event.Name)
	if event.Type == Set {
		data = event.Format.AppendBinary(data, event.Score)
	}
	if event.HasPrevious {
		flags |= hasPrevious
		data = event.Format.AppendBinary(data, event.Previous)
	}
	if len(event.Data) > 0 {
		flags |= hasData
		data = wire.AppendBytes(data, event.Data)
	}
	if event.Tie != 0 {
		flags |= hasTie
		data, e.tie = wire.AppendSignedInt(data, event.Tie-e.tie), event.Tie
	}
	e.data = data
	return flags
}

// decoder reads the events of a chunk, one after the other.
type decoder struct {
	event   Event
	rest    wire.Reader
	source  Source
	tie     int64
	sources []Source
}

func (d *decoder) reset(c *chunk) {
	*d = decoder{event: Event{Version: c.after}, rest: wire.Reader{Data: c.data}, sources: d.sources[:0]}
}

// next returns false at the end of the chunk.
func (d *decoder) next() bool {
	r, e := &d.rest, &d.event
	if len(r.Data) == 0 {
		return false
	}
	head := r.Take(1)[0]
	if head&hasTime != 0 {
		e.Time += int(r.SignedInt())
	}
	if head&hasSource != 0 {
		d.readSource()
	}
	e.Type, e.Source, e.Version = EventType(head&typeMask), d.source, versionAfter(e.Version, e.Time)
	e.Name, e.Data, e.HasPrevious, e.Tie = nil, nil, head&hasPrevious != 0, 0
	if e.Type != blank {
		e.Name = r.Bytes()
	}
	if e.Type == Set {
		e.Score = e.Format.Read(r)
	}
	if e.HasPrevious {
		e.Previous = e.Format.Read(r)
	}
	if head&hasData != 0 {
		e.Data = r.Bytes()
	}
	if head&hasTie != 0 {
		d.tie += r.SignedInt()
		e.Tie = d.tie
	}
	return r.Err == nil
}

func (d *decoder) readSource() {
	r := &d.rest
	if number := r.IntBelow(len(d.sources) + 1); number > 0 {
		d.source = d.sources[number-1]
		return
	}
	d.source = Source{DB: r.IntBelow(keyspace.Databases), Format: score.Format{Len: uint8(r.IntBelow(board.MaxFields + 1))}}
	d.source.Season, d.source.Key = r.Int(), r.Bytes()
	d.sources = append(d.sources, d.source)
}
