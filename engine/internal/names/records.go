package names

import (
	"encoding/binary"
	"slices"

	"rankd/engine/internal/chunked"
	"rankd/skiplist/slab"
)

// A handle consists of a page number in the high bits and a slot in the low bits.
const (
	slotBits = 20
	pageLen  = 1 << slotBits
	maxPages = 1 << (32 - slotBits)
)

type page struct {
	data         slab.Buffer[byte]
	length       int // the number of records
	recordFormat     // zero when the page is not in use
	longNames    [][]byte
}

// class lists the pages of one record format. All but the last are full.
type class struct {
	recordFormat
	pages []uint32
}

// records stores the records of a table densely. When a record is removed, the last record of the
// same format takes its place. Memory use therefore follows the number of names exactly.
type records struct {
	pages                    []page
	classes                  []class
	nameBytes, longNameBytes int
	details                  *detailStore // nil while no name has a detail
}

func (r *records) locate(handle uint32) (*page, []byte) {
	p := &r.pages[handle>>slotBits]
	return p, p.data.Items[int(handle%pageLen)*p.stride:][:p.stride]
}

// Record returns the bytes of a record. Outside the package they serve only for prefetching.
func (r *records) Record(handle uint32) []byte {
	_, record := r.locate(handle)
	return record
}

// Name returns the name of a handle. The slice is valid until the table changes.
func (r *records) Name(handle uint32) []byte {
	p, record := r.locate(handle)
	if length := int(record[p.nameAt]); length != longName {
		return record[p.nameAt+1:][:length]
	}
	return p.longNames[handle%pageLen]
}

// RecordBytes is the size of a name's record, which stays the same for as long as the name is stored.
func (r *records) RecordBytes(handle uint32) int { return r.pages[handle>>slotBits].stride }

// NameBytes is the total length of the names.
func (r *records) NameBytes() int { return r.nameBytes }

// LongNameBytes is the length from which a name is kept outside its record.
const LongNameBytes = longName

// LongNamesBytes is the total length of the names that are kept outside their records.
func (r *records) LongNamesBytes() int { return r.longNameBytes }

// Word returns the 32 bits that the owner keeps beside a name.
func (r *records) Word(handle uint32) uint32 { return binary.LittleEndian.Uint32(r.Record(handle)) }

// SetWord changes the 32 bits that the owner keeps beside a name.
func (r *records) SetWord(handle, word uint32) { binary.LittleEndian.PutUint32(r.Record(handle), word) }

// SetWords changes the words of some handles, except for the bits in kept.
func (r *records) SetWords(handles []uint32, word, kept uint32) {
	for _, handle := range handles {
		record := r.Record(handle)
		binary.LittleEndian.PutUint32(record, binary.LittleEndian.Uint32(record)&kept|word)
	}
}

// Prefetch starts loading the record of a handle.
func (r *records) Prefetch(handle uint32) { slab.PrefetchSlice(r.Record(handle)) }

// prefetchLen is the number of addresses that are gathered for one call of slab.PrefetchEach.
const prefetchLen = 64

// PrefetchAll is quicker than calling Prefetch for each handle.
func (r *records) PrefetchAll(handles []uint32) {
	var starts [prefetchLen]*byte
	for len(handles) > 0 {
		n, stride := min(len(handles), len(starts)), 0
		for i, handle := range handles[:n] {
			p := &r.pages[handle>>slotBits]
			starts[i], stride = &p.data.Items[int(handle%pageLen)*p.stride], max(stride, p.stride)
		}
		slab.PrefetchEach(starts[:n], stride)
		handles = handles[n:]
	}
}

func (r *records) class(f recordFormat) *class {
	for i := range r.classes {
		if c := &r.classes[i]; c.stride == f.stride && c.recordFormat == f {
			return c
		}
	}
	r.classes = append(r.classes, class{recordFormat: f})
	return &r.classes[len(r.classes)-1]
}

func (r *records) newPage(f recordFormat) uint32 {
	number := slices.IndexFunc(r.pages, func(p page) bool { return p.stride == 0 })
	if number < 0 {
		number = len(r.pages)
		if number == maxPages {
			panic("names: out of handles") // Callers prevent this by staying within MaxLen.
		}
		r.pages = append(r.pages, page{})
	}
	r.pages[number].recordFormat = f
	return uint32(number)
}

func (p *page) resize(n int) {
	p.length = n
	p.data.Resize(n*p.stride, pageLen*p.stride)
}

// addRecord appends a record to a class. The caller must fill in the name.
func (r *records) addRecord(c *class, nameLen int, extras *Extras) (handle uint32, record []byte) {
	if n := len(c.pages); n == 0 || r.pages[c.pages[n-1]].length == pageLen {
		c.pages = append(c.pages, r.newPage(c.recordFormat))
	}
	number := c.pages[len(c.pages)-1]
	p := &r.pages[number]
	slot := p.length
	p.resize(slot + 1)
	record = p.data.Items[slot*p.stride:]
	binary.LittleEndian.PutUint32(record, 0)
	p.setTie(record, extras.Tie)
	r.nameBytes += nameLen
	handle = number<<slotBits | uint32(slot)
	if p.hasDetail() {
		r.addDetail(handle, extras.Detail)
	}
	return handle, record
}

func (r *records) addCode(c *class, code []byte, extras *Extras) uint32 {
	handle, record := r.addRecord(c, c.nameLen(), extras)
	copy(record[c.nameAt:], code)
	return handle
}

func (r *records) add(name []byte, extras *Extras) uint32 {
	handle, record := r.addRecord(r.class(plainFormat(len(name), extras.nameOffset())), len(name), extras)
	p := &r.pages[handle>>slotBits]
	if len(name) >= longName {
		record[p.nameAt] = longName
		p.longNames = append(p.longNames, chunked.Clone(name))
		r.longNameBytes += len(name)
	} else {
		record[p.nameAt] = byte(len(name))
		copy(record[p.nameAt+1:], name)
	}
	return handle
}

// remove frees a record, and returns the former handle of the record that takes its place. If no
// record had to move, it returns handle itself.
func (r *records) remove(handle uint32) (moved uint32) {
	hole := &r.pages[handle>>slotBits]
	r.nameBytes -= hole.nameLen()
	if hole.IsPlain() {
		r.nameBytes -= len(r.Name(handle))
	}
	c := r.class(hole.recordFormat)
	number := c.pages[len(c.pages)-1]
	last := &r.pages[number]
	slot := last.length - 1
	moved = number<<slotBits | uint32(slot)
	if hole.hasDetail() {
		r.removeDetail(handle)
		r.reassignDetail(moved, handle)
	}
	copy(r.Record(handle), r.Record(moved))
	if last.longNames != nil {
		r.longNameBytes -= len(hole.longNames[handle%pageLen])
		hole.longNames[handle%pageLen] = last.longNames[slot]
		last.longNames = slices.Delete(last.longNames, slot, slot+1)
	}
	last.resize(slot)
	if slot == 0 {
		last.data.Release()
		*last = page{}
		c.pages = c.pages[:len(c.pages)-1]
		r.classes = slices.DeleteFunc(r.classes, func(c class) bool { return len(c.pages) == 0 })
	}
	return moved
}

func (r *records) sizeBytes() int {
	const pageBytes, classBytes, sliceBytes = 104, 64, 24
	// The allocator rounds each long name up, by a sixteenth on average.
	total := r.longNameBytes + r.longNameBytes/16 + cap(r.pages)*pageBytes + cap(r.classes)*classBytes
	for i := range r.pages {
		total += r.pages[i].data.SizeBytes() + cap(r.pages[i].longNames)*sliceBytes
	}
	return total + r.details.totalBytes()
}

// SpareBytes is the unused part of the large pages. It does not follow the number of names, because
// such a page takes whole huge pages of memory.
func (r *records) SpareBytes() (total int) {
	const largePageBytes = 2 << 20
	for i := range r.pages {
		if data := &r.pages[i].data; data.SizeBytes() >= largePageBytes {
			total += data.SizeBytes() - len(data.Items)
		}
	}
	return total
}

func (r *records) release() {
	for i := range r.pages {
		r.pages[i].data.Release()
	}
	r.details.release()
	*r = records{}
}
