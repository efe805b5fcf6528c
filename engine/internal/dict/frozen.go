package dict

import "rankd/engine/internal/names"

// Frozen is a large dict as it was at one moment, read once and in short steps
// while the dict goes on changing.
//
// A cursor passes over the fields in hash order. A field that first changes
// ahead of it is noted, with its old value if it had one. The walk skips noted
// fields, and ends with their old values.
type Frozen struct {
	live   *table
	saved  *table
	added  *names.Table
	cursor uint64
	passed bool // the cursor is done with live, and has gone on to saved
}

// Freeze starts a view of a dict that is not packed. A dict has one at a time.
// Its methods need the same exclusion as changes to the dict.
func (d *Dict) Freeze() *Frozen {
	d.table.users.Add(1)
	d.table.frozen = &Frozen{live: d.table, saved: newTable(d.layout.SegmentBits), added: names.NewTable(d.layout.SegmentBits)}
	return d.table.frozen
}

func (f *Frozen) isNoted(field []byte) bool {
	_, added := f.added.Find(field, f.added.Hash(field))
	_, saved := f.saved.get(field)
	return added || saved
}

func (f *Frozen) noteChange(field []byte, hash uint64) {
	if f.passed || names.IsBehind(hash, f.cursor) || f.isNoted(field) {
		return
	}
	if value, found := f.live.get(field); found {
		f.saved.set(field, value)
	} else {
		f.added.Add(field, f.added.Hash(field))
	}
}

// Step emits a few pairs, and reports whether the walk is over. Then the view
// has let go of the dict.
func (f *Frozen) Step(emit func(field, value []byte)) (done bool) {
	if !f.passed {
		f.cursor = f.live.scan(f.cursor, func(field, value []byte) {
			if !f.isNoted(field) {
				emit(field, value)
			}
		})
		f.passed = f.cursor == 0
		return false
	}
	if f.cursor = f.saved.scan(f.cursor, emit); f.cursor == 0 {
		f.Abandon()
	}
	return f.cursor == 0
}

// Abandon lets go of the dict early.
func (f *Frozen) Abandon() {
	f.live.frozen = nil
	f.saved.release()
	f.added.Release()
	f.live.release()
}
