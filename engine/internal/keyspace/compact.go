package keyspace

import (
	"encoding/binary"

	"rankd/engine/internal/names"
)

// A small value that has not changed lately is stored in compact form, as one record of bytes. As
// objects it would take several times the size of its data, and the garbage collector would have to
// scan them and would need spare room in proportion.
//
// Looking such a value up expands it into a copy, so readers still change nothing. The first change
// that is recorded for the copy puts the copy in the place of the record.

// Compactable is content that has a compact form while it is small. Its Type must set Expand.
type Compactable interface {
	Content
	// AppendCompact appends all that the content holds. It reports false if the content has no
	// compact form at present, as is always the case while it has a timer or is frozen. It may also do
	// so if the form would be longer than MaxCompactBytes.
	AppendCompact(record []byte) (extended []byte, ok bool)
}

// MaxCompactBytes is the length of the longest record.
const MaxCompactBytes = names.LongNameBytes - 1

// compactValue is a value's record. It holds the epoch in 4 bytes so that a snapshot can set it in
// place, then the kind, then the version and the deadline as varints, and then the content.
type compactValue []byte

const compactKindAt = 4

func appendCompact(record []byte, v *value) (extended compactValue, ok bool) {
	content, ok := v.content.(Compactable)
	if !ok {
		return nil, false
	}
	record = append(binary.LittleEndian.AppendUint32(record, v.epoch), byte(v.kind))
	record = binary.AppendUvarint(binary.AppendUvarint(record, uint64(v.version)), uint64(v.deadline))
	record, ok = content.AppendCompact(record)
	return record, ok && len(record) <= MaxCompactBytes
}

func (c compactValue) epoch() uint32 { return binary.LittleEndian.Uint32(c) }

func (c compactValue) setEpoch(epoch uint32) { binary.LittleEndian.PutUint32(c, epoch) }

// header returns the value without its content and its epoch, and the bytes of the content.
func (c compactValue) header() (v value, content []byte) {
	rest := c[compactKindAt+1:]
	version, n := binary.Uvarint(rest)
	deadline, m := binary.Uvarint(rest[n:])
	return value{kind: Kind(c[compactKindAt]), isCopy: true, version: int(version), deadline: int(deadline)}, rest[n+m:]
}

// FindToPrefetch is like Find, but does not expand a compact value. It starts loading that value's
// record, and returns a missing key.
func (s *Keyspace) FindToPrefetch(db int, name []byte) (key Key) {
	var stored *value
	values := s.databases[db].values
	handle, found := values.find(name)
	if found && values.isCompact(handle) {
		values.compact.Prefetch(values.Word(handle) &^ compactMark)
	} else if found {
		stored = values.object(handle)
	}
	key.reset(s, db, name, stored)
	return key
}

// recentKeys lists the keys whose values have become objects or have changed since the last compaction.
type recentKeys struct {
	len  int
	keys []byte // the label of each key's database, the length of its name in one byte, and the name
}

// compactLater adds a key to the list, unless it is there already.
func (s *Keyspace) compactLater(key *Key) {
	if key.value.isRecent || len(key.name) >= names.LongNameBytes {
		return
	}
	key.value.isRecent = true
	s.recent.len++
	s.recent.keys = append(append(s.recent.keys, s.labels[key.db], byte(len(key.name))), key.name...)
}

// compactRecent compacts the listed keys once there are enough of them. A key that changes all the
// time is then seldom compacted, and few values are objects at any time. It does nothing while there
// is an undo log, whose steps refer to the objects.
func (s *Keyspace) compactRecent() {
	if s.recent.len <= s.layout.RecentKeys || s.undoLog != nil {
		return
	}
	s.UpdateSize()
	buffer := make([]byte, 0, 2*MaxCompactBytes)
	for rest := s.recent.keys; len(rest) > 0; {
		db, end := s.labels.Number(rest[0]), 2+int(rest[1])
		s.databases[db].compact(rest[2:end], buffer)
		rest = rest[end:]
	}
	const maxKeptBytes = 1 << 20
	s.recent = recentKeys{keys: s.recent.keys[:0]}
	if cap(s.recent.keys) > maxKeptBytes {
		s.recent.keys = nil
	}
}

func (d *database) compact(name, buffer []byte) {
	handle, found := d.values.find(name)
	if !found || d.values.isCompact(handle) {
		return
	}
	v := d.values.object(handle)
	v.isRecent = false
	if d.slots != nil && d.slots.droppedKeys > 0 && d.slots.isDropped(name, v.epoch) {
		return
	}
	record, ok := appendCompact(buffer, v)
	if !ok || !d.values.hasRoomForCompact() {
		return
	}
	d.values.setCompact(handle, record)
	d.generation++
	sizeBytes := d.values.compactBytes(handle, len(name), v.deadline)
	d.count(name, SlotUsage{Bytes: sizeBytes - v.countedBytes})
	// A Key may still refer to the object, which is now a copy like any other.
	v.isCopy, v.countedBytes = true, sizeBytes
}

// adopt stores a copy of a compact value in place of its record, so that changes to the copy last.
func (d *database) adopt(name []byte, v *value) {
	handle, found := d.values.find(name)
	if !found || !d.values.isCompact(handle) {
		return // The name has been changed through another Key, so this one is no longer valid.
	}
	v.isCopy, v.epoch = false, d.values.compactValue(handle).epoch() // A snapshot may have passed since the copy was made.
	sizeBytes := v.sizeBytes(len(name))
	d.count(name, SlotUsage{Bytes: sizeBytes - v.countedBytes})
	v.countedBytes = sizeBytes
	d.values.setObject(handle, v)
	d.generation++
}
