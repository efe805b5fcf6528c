package dict

import (
	"iter"
	"slices"
	"sync"

	"rankd/engine/internal/chunked"
)

// View is a large dict as it was at one moment, for a reader that must not hold the lock for long.
// Any number of views can read one dict, under a shared lock.
type View struct {
	lock          sync.Locker
	walk          *Frozen
	retainedBytes int
}

// viewList holds the walks of a table's views. They come and go under a shared lock, so they need
// a mutex among themselves. A writer has exclusive access, and reads the list without it.
type viewList struct {
	mu    sync.Mutex
	walks []*Frozen
}

// View opens a view of a dict, which must not be packed. The caller must hold the lock, at least
// for reading. It must release the lock before it calls the view's methods, and must call Close in the end.
func (d *Dict) View(lock sync.Locker) *View {
	v, views := &View{lock: lock, walk: d.startWalk()}, &d.table.views
	views.mu.Lock()
	defer views.mu.Unlock()
	views.walks = append(views.walks, v.walk)
	return v
}

// Close lets go of the dict.
func (v *View) Close() {
	views := &v.walk.live.views
	v.lock.Lock()
	views.mu.Lock()
	views.walks = slices.DeleteFunc(views.walks, func(walk *Frozen) bool { return walk == v.walk })
	views.mu.Unlock()
	v.lock.Unlock()
	v.walk.release()
}

// RetainedBytes is about the memory that only the view kept in use when it last held the lock.
func (v *View) RetainedBytes() int { return v.retainedBytes }

// All yields every field and value, each valid until the next. It can be called only once.
func (v *View) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(field, value []byte) bool) {
		var batch pairBatch
		for done := false; !done; {
			done = v.step(&batch)
			start := 0
			for _, end := range batch.ends {
				if !yield(batch.data[start:end.field], batch.data[end.field:end.value]) {
					return
				}
				start = end.value
			}
		}
	}
}

// pairBatch holds copies of some pairs, since the dict may change once it is unlocked.
type pairBatch struct {
	data []byte
	ends []pairEnds
}

type pairEnds struct{ field, value int }

func (b *pairBatch) add(field, value []byte) {
	b.data = chunked.Append(chunked.Append(b.data, field), value)
	b.ends = append(b.ends, pairEnds{len(b.data) - len(value), len(b.data)})
}

func (v *View) step(batch *pairBatch) (done bool) {
	const maxBytes = 256 << 10
	v.lock.Lock()
	defer v.lock.Unlock()
	batch.data, batch.ends = batch.data[:0], batch.ends[:0]
	for buckets := 1 << v.walk.segmentBits; buckets > 0 && len(batch.data) < maxBytes && !done; buckets-- {
		done = v.walk.advance(batch.add)
	}
	v.retainedBytes = v.walk.saved.sizeBytes() + v.walk.added.SizeBytes()
	if v.walk.live.isDropped.Load() {
		v.retainedBytes += v.walk.live.sizeBytes()
	}
	return done
}
