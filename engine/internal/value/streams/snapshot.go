package streams

import (
	"encoding/binary"
	"iter"

	"rankd/engine/internal/board"
	"rankd/engine/internal/chunked"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/wire"
)

// A stream's chunks come first, then its groups by name, and then its tokens. A chunk is stored as it
// is, because its bounds decide what an approximate trim does.
const (
	tagChunk    = keyspace.FirstItemTag + iota // base, top, added, added bytes, names, data
	tagGroup                                   // name, last ID, entries read, deliveries; its consumers and pending entries follow
	tagConsumer                                // name, seen time, active time
	tagPending                                 // ID, consumer, time, count, released, order
	tagToken                                   // ID, producer, name
)

// maxSmallBytes is the size of the largest stream that is encoded at once.
const maxSmallBytes = 2 * maxChunkBytes

// Type describes streams to the keyspace.
func Type() keyspace.Type {
	return keyspace.Type{
		Kind:          Stream,
		Name:          "stream",
		ReadHeader:    readHeader,
		NewItemLoader: func() keyspace.ItemLoader { return loadItems },
		DigestItems:   digestItems,
	}
}

func appendID(records []byte, id ID) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(records, id.Milliseconds), id.Sequence)
}

func readID(r *wire.Reader) ID { return ID{readUvarint(r), readUvarint(r)} }

// appendNumbers takes either sign, because a client can set a counter so high that it wraps around.
func appendNumbers(records []byte, numbers ...int) []byte {
	for _, n := range numbers {
		records = wire.AppendSignedInt(records, int64(n))
	}
	return records
}

func readNumber(r *wire.Reader) int { return int(r.SignedInt()) }

// AppendHeader implements keyspace.Content.
func (v *Value) AppendHeader(records []byte) []byte {
	h := &v.header
	records = appendID(appendID(records, h.LastID), h.MaxDeletedID)
	return appendNumbers(records, h.EntriesAdded, h.TokenSeconds, h.MaxTokens, h.TokensAdded, h.Duplicates)
}

func readHeader(r *wire.Reader, _ *board.Layout) keyspace.Content {
	return &Value{header: Header{readID(r), readID(r), readNumber(r), Idempotence{readNumber(r), readNumber(r), readNumber(r), readNumber(r)}}}
}

// AppendItems implements keyspace.Content.
func (v *Value) AppendItems(records []byte) []byte {
	for range v.appendEach(&records) {
	}
	return records
}

// appendEach appends the records one by one, and yields after each.
func (v *Value) appendEach(records *[]byte) iter.Seq[struct{}] {
	return func(yield func(struct{}) bool) {
		emit := func(extended []byte) bool {
			*records = extended
			return yield(struct{}{})
		}
		for c := v.chunkFrom(ID{}); c.len > 0; c = v.chunkAfter(&c) {
			if !emit(appendChunk(*records, &c)) {
				return
			}
		}
		for g := range v.Groups() {
			if !emit(appendGroup(*records, g)) {
				return
			}
			for c := range g.Consumers() {
				if !emit(appendConsumer(*records, &c)) {
					return
				}
			}
			for id, d := range g.pending.all() {
				if !emit(appendPending(*records, id, &d)) {
					return
				}
			}
		}
		for key := range v.tokens.byAge.all() {
			if !emit(appendToken(*records, &key)) {
				return
			}
		}
	}
}

func appendChunk(records []byte, c *chunk) []byte {
	records = appendNumbers(appendID(appendID(append(records, tagChunk), c.base), c.top), c.added, c.addedBytes)
	return wire.AppendValue(wire.AppendValue(records, c.names), c.data)
}

func readChunk(r *wire.Reader) chunk {
	return chunk{base: readID(r), top: readID(r), added: readNumber(r), addedBytes: readNumber(r), names: r.Bytes(), data: r.Bytes()}
}

func appendGroup(records []byte, g *Group) []byte {
	records = appendID(wire.AppendBytes(append(records, tagGroup), g.Name()), g.position.LastID)
	return appendNumbers(records, g.position.EntriesRead, g.deliveries)
}

func readGroup(r *wire.Reader) *Group {
	return &Group{name: name(r.Bytes()), position: Position{readID(r), readNumber(r)}, deliveries: readNumber(r)}
}

func appendConsumer(records []byte, c *Consumer) []byte {
	return appendNumbers(wire.AppendBytes(append(records, tagConsumer), c.Name), c.SeenTime, c.ActiveTime)
}

func readConsumer(r *wire.Reader) Consumer {
	return Consumer{Name: string(r.Bytes()), SeenTime: readNumber(r), ActiveTime: readNumber(r)}
}

func appendPending(records []byte, id ID, d *Delivery) []byte {
	records = appendNumbers(wire.AppendBytes(appendID(append(records, tagPending), id), d.Consumer), d.Time, d.Count)
	return appendNumbers(wire.AppendFlag(records, d.IsReleased), d.order)
}

func readPending(r *wire.Reader) (ID, Delivery) {
	return readID(r), Delivery{string(r.Bytes()), readNumber(r), readNumber(r), r.Flag(), readNumber(r)}
}

func appendToken(records []byte, key *ageKey) []byte {
	return wire.AppendBytes(wire.AppendBytes(appendID(append(records, tagToken), key.id), key.Producer), key.Name)
}

func readToken(r *wire.Reader) ageKey {
	return ageKey{readID(r), Token{string(r.Bytes()), string(r.Bytes())}}
}

func loadItems(r *wire.Reader, content keyspace.Content) {
	v := content.(*Value)
	_, g, _ := v.groups.last()
	for {
		switch {
		case keyspace.TakeTag(r, tagChunk):
			v.loadChunk(r)
		case keyspace.TakeTag(r, tagGroup):
			g = readGroup(r)
			v.addGroup(g)
		case g != nil && keyspace.TakeTag(r, tagConsumer):
			v.storeConsumer(g, readConsumer(r), true)
		case g != nil && keyspace.TakeTag(r, tagPending):
			v.loadPending(r, g)
		case keyspace.TakeTag(r, tagToken):
			v.tokens.add(readToken(r))
		default:
			return
		}
	}
}

func (v *Value) loadChunk(r *wire.Reader) {
	c, ok := readWholeChunk(r)
	if !ok || !v.tail.base.Less(c.base) {
		r.Fail()
		return
	}
	v.replaceChunk(&chunk{}, &c)
}

// readWholeChunk checks and counts the entries, and copies their bytes.
func readWholeChunk(r *wire.Reader) (c chunk, ok bool) {
	c = readChunk(r)
	entries := wire.Reader{Data: c.data}
	for ; len(entries.Data) > 0; c.len++ {
		c.readEntry(&entries)
	}
	if entries.Err != nil || c.len == 0 || c.base.IsZero() {
		r.Fail()
		return chunk{}, false
	}
	c.names, c.data = chunked.Clone(c.names), chunked.Clone(c.data)
	return c, true
}

func (v *Value) loadPending(r *wire.Reader, g *Group) {
	id, d := readPending(r)
	c, found := g.Consumer(d.Consumer)
	if !found && !d.IsReleased {
		r.Fail()
		return
	}
	d.Consumer = c.Name // The deliveries of a consumer share its name's bytes.
	v.addDelivery(g, id, &d)
}

func digestItems(r *wire.Reader, digest *keyspace.Digest) {
	for start := r.Data; ; start = r.Data {
		switch {
		case keyspace.TakeTag(r, tagChunk):
			readChunk(r)
		case keyspace.TakeTag(r, tagGroup):
			readGroup(r)
		case keyspace.TakeTag(r, tagConsumer):
			readConsumer(r)
		case keyspace.TakeTag(r, tagPending):
			readPending(r)
		case keyspace.TakeTag(r, tagToken):
			readToken(r)
		default:
			return
		}
		digest.AddInOrder(keyspace.ReadSince(r, start))
	}
}

// Freeze implements keyspace.Content.
func (v *Value) Freeze(int) keyspace.Walk {
	if !v.IsLarge() {
		return nil
	}
	v.frozen = true
	w := &walk{original: v}
	w.next, w.stop = iter.Pull(v.clone().appendEach(&w.records))
	return w
}

// IsFrozen implements keyspace.Content.
func (v *Value) IsFrozen() bool { return v.frozen }

// walk reads a clone of a stream.
type walk struct {
	original *Value
	records  []byte // is set only during a step
	next     func() (struct{}, bool)
	stop     func()
}

func (w *walk) Step(records []byte, maxItems, sizeBytes int) (extended []byte, done bool) {
	w.records = records
	for items := 0; !done && (items == 0 || items < maxItems && len(w.records) < sizeBytes); items++ {
		_, more := w.next()
		done = !more
	}
	extended, w.records = w.records, nil
	w.original.frozen = !done
	return extended, done
}

func (w *walk) Abandon() {
	w.stop()
	w.original.frozen = false
}
