package dict

import "rankd/engine/internal/names"

// Frozen is a point-in-time view of a large dict. The caller reads it once, in short steps, while
// the dict continues to change.
//
// A cursor moves over the fields in hash order. When a field ahead of the cursor changes for the
// first time, the view records the field, and its old value if it had one. The walk skips the
// recorded fields, and emits their old values at the end.
type Frozen struct {
	live     *table
	saved    *table
	added    *names.Table
	cursor   uint64
	liveDone bool // The cursor has finished with live, and now scans saved.

	segmentBits uint8
}

// Freeze starts a view of a dict, which must not be packed. A dict can have only one view at a
// time. The caller must hold the same lock for the view's methods as for changes to the dict.
func (d *Dict) Freeze() *Frozen {
	d.table.frozen = d.startWalk()
	return d.table.frozen
}

func (d *Dict) startWalk() *Frozen {
	d.table.refCount.Add(1)
	bits := d.layout.SegmentBits
	return &Frozen{live: d.table, saved: newTable(bits), added: names.NewTable(bits), segmentBits: bits}
}

func (f *Frozen) isRecorded(field []byte) bool {
	_, added := f.added.Find(field, f.added.Hash(field))
	_, saved := f.saved.get(field)
	return added || saved
}

func (f *Frozen) recordChange(field []byte, hash uint64) {
	if f.liveDone || names.IsBehind(hash, f.cursor) || f.isRecorded(field) {
		return
	}
	if value, found := f.live.get(field); found {
		f.saved.set(field, value)
	} else {
		f.added.Add(field, f.added.Hash(field))
	}
}

// Step emits a few pairs. It reports whether the walk is complete, in which case the view has
// released the dict.
func (f *Frozen) Step(emit func(field, value []byte)) (done bool) {
	done = f.advance(emit)
	if done {
		f.Abandon()
	}
	return done
}

func (f *Frozen) advance(emit func(field, value []byte)) (done bool) {
	if !f.liveDone {
		f.cursor = f.live.scan(f.cursor, func(field, value []byte) {
			if !f.isRecorded(field) {
				emit(field, value)
			}
		})
		f.liveDone = f.cursor == 0
		return false
	}
	f.cursor = f.saved.scan(f.cursor, emit)
	return f.cursor == 0
}

// Abandon releases the dict before the walk is complete.
func (f *Frozen) Abandon() {
	f.live.frozen = nil
	f.release()
}

func (f *Frozen) release() {
	f.saved.release()
	f.added.Release()
	f.live.release()
}
