package keyspace

import "rankd/engine/internal/wire"

// Loader fills an empty keyspace from the steps of a snapshot.
type Loader struct {
	space       *Keyspace
	itemLoaders [len(Types{}.byKind)]ItemLoader
	current     Key // gets the items that follow
	large       Key // becomes current again at tagResume
}

// NewLoader starts loading into s.
func NewLoader(s *Keyspace) *Loader {
	l := &Loader{space: s}
	for kind, t := range s.types.byKind {
		if t != nil && t.Kind != None {
			l.itemLoaders[kind] = t.NewItemLoader()
		}
	}
	return l
}

// Load reads the records of one step, and reports whether it was the last step.
func (l *Loader) Load(records []byte) (done bool, err error) {
	r := &wire.Reader{Data: records}
	for len(r.Data) > 0 && !done {
		l.loadItems(r)
		if len(r.Data) > 0 {
			done = l.loadRecord(r)
		}
	}
	l.measureCurrent()
	return done, r.Err
}

func (l *Loader) loadItems(r *wire.Reader) {
	if l.current.Exists() {
		l.itemLoaders[l.current.Kind()](r, l.current.Content())
		l.measureCurrent()
	}
}

func (l *Loader) measureCurrent() {
	if l.current.Exists() {
		l.space.measureLater(&l.current)
		l.space.UpdateSize()
	}
}

func (l *Loader) loadRecord(r *wire.Reader) (done bool) {
	tag := r.Int()
	switch tag {
	case tagState:
		readState(r, l.space)
	case tagSwap:
		db, entry := readSwap(r)
		l.space.lastSwaps[db] = entry
	case tagTombstone:
		l.space.tombstones.add(readTombstone(r))
	case tagSmallValue:
		l.current = l.addValue(r)
		if l.current.Exists() {
			l.space.compactLater(&l.current)
		}
	case tagLargeValue:
		l.finishLarge()
		l.large = l.addValue(r)
		l.current = l.large
	case tagResume:
		l.current = l.large
	case tagEnd:
		l.finishLarge()
		return true
	default:
		r.Fail()
	}
	return false
}

func (l *Loader) finishLarge() {
	if content, ok := l.large.Content().(BackgroundLoaded); ok {
		content.FinishLoading()
		l.current = l.large
		l.measureCurrent()
	}
}

// addValue may compact the values before it, since a small value has all its items by now.
func (l *Loader) addValue(r *wire.Reader) Key {
	l.space.compactRecent()
	header := readValueHeader(r, l.space.types, l.space.layout)
	key := l.space.Find(header.db, header.name)
	if r.Err != nil || key.Exists() || key.expired != nil {
		r.Fail()
		return Key{}
	}
	key.value = new(header.value)
	key.database().attach(key.name, key.value)
	return key
}
