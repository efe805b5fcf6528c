package keyspace

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// Loader fills an empty keyspace with the steps of a snapshot.
type Loader struct {
	space   *Keyspace
	current *Value // takes the items that follow
	large   *Value
	members []board.Entry // read for current, and not yet appended
}

// NewLoader starts loading into s.
func NewLoader(s *Keyspace) *Loader { return &Loader{space: s} }

// Load reads the records of one step, and reports whether it was the last.
func (l *Loader) Load(records []byte) (done bool, err error) {
	r := &wire.Reader{Data: records}
	for len(r.Data) > 0 && !done {
		tag := r.Int()
		if tag == tagMember && l.current.Kind() == SortedSet {
			l.members = append(l.members, board.Entry{Member: r.Bytes(), Score: r.Score()})
			continue
		}
		l.appendMembers()
		switch tag {
		case tagState:
			l.space.time = r.Int()
		case tagSmallValue:
			l.current = l.addValue(r)
		case tagLargeValue:
			l.large = l.addValue(r)
			l.current = l.large
		case tagResume:
			l.current = l.large
		case tagEnd:
			done = true
		default:
			r.Fail()
		}
	}
	l.appendMembers()
	return done, r.Err
}

func (l *Loader) addValue(r *wire.Reader) *Value {
	key := l.space.Find(r.IntBelow(Databases), r.Bytes())
	value := &Value{kind: Kind(r.IntBelow(int(kindCount))), board: board.New(l.space.layout)}
	if key.Exists() || value.kind == None {
		r.Fail()
		return nil
	}
	key.Put(value)
	return value
}

func (l *Loader) appendMembers() {
	if len(l.members) > 0 {
		l.current.board.Append(l.members)
		l.members = l.members[:0]
	}
}
