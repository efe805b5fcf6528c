package rdb

import (
	"math"
	"slices"
	"strconv"
)

// Type is the type of a value.
type Type string

// The types. The reader only passes over the values of an Array or a Module.
const (
	String    Type = "string"
	List      Type = "list"
	Set       Type = "set"
	SortedSet Type = "zset"
	Hash      Type = "hash"
	Stream    Type = "stream"
	Array     Type = "array"
	Module    Type = "module"
)

// Visitor receives the parts of a value. It may keep the slices, but must not change them.
type Visitor interface {
	// Element receives a whole string, an element of a list or a member of a set.
	Element(element []byte) error
	Member(name []byte, score float64) error
	Field(name, value []byte, deadline int64) error
	// A stream calls Entry for each entry, then Group for each group, and StreamEnd last.
	Entry(id ID, fieldsAndValues [][]byte) error
	Group(group *Group) error
	StreamEnd(state StreamState) error
}

// Discard is a Visitor that ignores everything.
type Discard struct{}

func (Discard) Element([]byte) error              { return nil }
func (Discard) Member([]byte, float64) error      { return nil }
func (Discard) Field([]byte, []byte, int64) error { return nil }
func (Discard) Entry(ID, [][]byte) error          { return nil }
func (Discard) Group(*Group) error                { return nil }
func (Discard) StreamEnd(StreamState) error       { return nil }

type encoding struct {
	valueType Type
	read      func(*Reader, Visitor)
}

// encodings is indexed by the byte that comes before a key. The gaps are forms that only Redis 2.4 or a release
// candidate has written.
var encodings = map[byte]encoding{
	0:  {String, (*Reader).readElement},
	1:  {List, repeated((*Reader).readElement)},
	2:  {Set, repeated((*Reader).readElement)},
	3:  {SortedSet, repeated((*Reader).readMemberWithTextScore)},
	4:  {Hash, repeated((*Reader).readField)},
	5:  {SortedSet, repeated((*Reader).readMember)},
	7:  {Module, (*Reader).skipModuleValue},
	10: {List, packedElements(unpackZiplist)},
	11: {Set, packedElements(unpackIntset)},
	12: {SortedSet, packedMembers(unpackZiplist)},
	13: {Hash, packedFields(unpackZiplist)},
	14: {List, repeated(packedElements(unpackZiplist))},
	15: {Stream, streamOfVersion(1)},
	16: {Hash, packedFields(unpackListpack)},
	17: {SortedSet, packedMembers(unpackListpack)},
	18: {List, repeated((*Reader).readListNode)},
	19: {Stream, streamOfVersion(2)},
	20: {Set, packedElements(unpackListpack)},
	21: {Stream, streamOfVersion(3)},
	24: {Hash, (*Reader).readExpiringFields},
	25: {Hash, (*Reader).readPackedExpiringFields},
	26: {Stream, streamOfVersion(4)},
	27: {Stream, streamOfVersion(5)},
	28: {Array, (*Reader).skipArray},
}

const valkeyExpiringHash = 22

func (r *Reader) startValue(code byte) Type {
	e, isKnown := encodings[code]
	if r.version == valkeyVersion && code >= valkeyExpiringHash {
		e, isKnown = encoding{Hash, repeated((*Reader).readValkeyField)}, code == valkeyExpiringHash
	}
	if !isKnown {
		r.in.damaged("it has a record of the unknown kind %d", code)
	}
	r.unread = e.read
	return e.valueType
}

func repeated(read func(*Reader, Visitor)) func(*Reader, Visitor) {
	return func(r *Reader, v Visitor) { r.in.repeat(func() { read(r, v) }) }
}

// visit calls a visitor, unless the part that it would get was not read whole.
func (r *Reader) visit(call func() error) {
	if r.in.err == nil {
		r.in.err = call()
	}
}

func (r *Reader) readElement(v Visitor) {
	element := r.in.string()
	r.visit(func() error { return v.Element(element) })
}

func packedElements(unpack unpacker) func(*Reader, Visitor) {
	return func(r *Reader, v Visitor) {
		for _, element := range r.in.packed(unpack, 1) {
			r.visit(func() error { return v.Element(element) })
		}
	}
}

func (r *Reader) readListNode(v Visitor) {
	const plainNode, packedNode = 1, 2
	switch kind := r.in.length(); kind {
	case plainNode:
		r.readElement(v)
	case packedNode:
		packedElements(unpackListpack)(r, v)
	default:
		r.in.damaged("a list has a node of the unknown kind %d", kind)
	}
}

func (r *Reader) visitMember(v Visitor, name []byte, score float64) {
	if math.IsNaN(score) {
		r.in.damaged("a score is not a number")
	}
	r.visit(func() error { return v.Member(name, score) })
}

func parseScore(text []byte) float64 {
	score, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return math.NaN()
	}
	return score
}

func (r *Reader) readMember(v Visitor) {
	r.visitMember(v, r.in.string(), math.Float64frombits(r.in.littleEndian(8)))
}

func (r *Reader) readMemberWithTextScore(v Visitor) {
	const notANumber, infinity, negativeInfinity = 253, 254, 255
	switch name, sizeBytes := r.in.string(), r.in.byte(); sizeBytes {
	case notANumber:
		r.visitMember(v, name, math.NaN())
	case infinity:
		r.visitMember(v, name, math.Inf(1))
	case negativeInfinity:
		r.visitMember(v, name, math.Inf(-1))
	default:
		r.visitMember(v, name, parseScore(r.in.rawString(uint64(sizeBytes))))
	}
}

func packedMembers(unpack unpacker) func(*Reader, Visitor) {
	return func(r *Reader, v Visitor) {
		for pair := range slices.Chunk(r.in.packed(unpack, 2), 2) {
			r.visitMember(v, pair[0], parseScore(pair[1]))
		}
	}
}

func (r *Reader) visitField(v Visitor, name, value []byte, deadline int64) {
	r.visit(func() error { return v.Field(name, value, deadline) })
}

func (r *Reader) readField(v Visitor) { r.visitField(v, r.in.string(), r.in.string(), NoDeadline) }

func (r *Reader) readValkeyField(v Visitor) {
	r.visitField(v, r.in.string(), r.in.string(), r.in.time())
}

func packedFields(unpack unpacker) func(*Reader, Visitor) {
	return func(r *Reader, v Visitor) {
		for pair := range slices.Chunk(r.in.packed(unpack, 2), 2) {
			r.visitField(v, pair[0], pair[1], NoDeadline)
		}
	}
}

// readExpiringFields reads deadlines that count from the earliest one, which is 1.
func (r *Reader) readExpiringFields(v Visitor) {
	earliest := r.in.time()
	r.in.repeat(func() {
		deadline := int64(NoDeadline)
		if relative := r.in.length(); relative != 0 {
			deadline = earliest + int64(relative) - 1
		}
		r.visitField(v, r.in.string(), r.in.string(), deadline)
	})
}

func (r *Reader) readPackedExpiringFields(v Visitor) {
	r.in.time() // This is the earliest deadline.
	for triple := range slices.Chunk(r.in.packed(unpackListpack, 3), 3) {
		deadline := r.in.parseInt(triple[2])
		if deadline == 0 {
			deadline = NoDeadline
		}
		r.visitField(v, triple[0], triple[1], deadline)
	}
}

func (in *input) parseInt(text []byte) int64 {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil {
		in.damaged("%.40q stands in the place of a number", text)
	}
	return n
}
