package keyspace

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/wire"
)

// Loader fills an empty keyspace with the steps of a snapshot.
type Loader struct {
	space   *Keyspace
	current Key // takes the items that follow
	large   Key
	members []board.Entry // read for current, and not yet appended
}

// NewLoader starts loading into s.
func NewLoader(s *Keyspace) *Loader { return &Loader{space: s} }

// Load reads the records of one step, and reports whether it was the last.
func (l *Loader) Load(records []byte) (done bool, err error) {
	r := &wire.Reader{Data: records}
	for len(r.Data) > 0 && !done {
		switch tag, kind := r.Int(), l.current.Kind(); {
		case tag == tagMember && kind == Set, (tag == tagMember || tag == tagTiedMember) && kind == SortedSet:
			l.members = append(l.members, readMember(tag, r))
		case tag == tagMemberCount && (kind == Set || kind == SortedSet):
			l.current.value.board().Reserve(r.IntBelow(board.MaxLen + 1))
		case tag == tagField && kind == Hash:
			l.current.value.dict().Set(r.Bytes(), r.Bytes())
		case tag == tagText && kind == String:
			l.current.value.text().write(len(l.current.Text()), r.Bytes())
		default:
			l.endItems()
			done = l.loadRecord(tag, r)
		}
	}
	l.endItems()
	return done, r.Err
}

func (l *Loader) loadRecord(tag int, r *wire.Reader) (done bool) {
	switch s := l.space; tag {
	case tagState:
		readState(r, s)
	case tagTombstone:
		s.tombstones.add(tombstone{r.Word(), r.Int()})
	case tagSmallValue:
		l.current = l.addValue(r)
	case tagLargeValue:
		l.large = l.addValue(r)
		l.current = l.large
	case tagResume:
		l.current = l.large
	case tagEnd:
		return true
	default:
		r.Fail()
	}
	return false
}

func (l *Loader) addValue(r *wire.Reader) Key {
	h := readValueHeader(r)
	key, value := l.space.Find(h.db, h.name), new(h.Value)
	value.content = newContent(h.kind, l.space.layout)
	if key.Exists() || key.overdue != nil || value.kind == None {
		r.Fail()
		return Key{}
	}
	key.value = value
	key.database().attach(key.name, value)
	return key
}

func (l *Loader) endItems() {
	if len(l.members) > 0 {
		l.current.value.board().Append(l.members)
		l.members = l.members[:0]
	}
	if l.current.Exists() {
		l.space.countLater(&l.current)
		l.space.Recount()
	}
}
