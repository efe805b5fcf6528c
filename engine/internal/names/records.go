package names

import (
	"bytes"
	"encoding/binary"
	"slices"

	"rankd/skiplist/slab"
)

// A record is the owner's 4-byte word, a length byte and the name. Records of
// one size share pages, and a handle is a page number and a slot.
const (
	lengthOffset = 4
	headerBytes  = 5
	// longName in the length byte says that the name is in page.longNames.
	longName = 255

	slotBits = 20
	pageLen  = 1 << slotBits
	maxPages = 1 << (32 - slotBits)
)

type page struct {
	data      slab.Buffer[byte]
	stride    int // 0 when the page is not in use
	longNames [][]byte
}

// sizeClass lists the pages of one record size. All but the last are full.
type sizeClass struct {
	stride int
	pages  []uint32
}

// records has no holes: the last record of a size takes the place of one that
// is removed. Memory therefore follows the number of names exactly.
type records struct {
	pages                    []page
	classes                  []sizeClass
	nameBytes, longNameBytes int
}

// strideFor rounds up just enough to keep the number of size classes small.
func strideFor(nameLen int) int {
	size := headerBytes + nameLen
	switch {
	case nameLen >= longName:
		return headerBytes
	case size <= 48:
		return (size + 1) &^ 1
	}
	return (size + 7) &^ 7
}

func (r *records) record(handle uint32) []byte {
	p := &r.pages[handle>>slotBits]
	return p.data.Items[int(handle%pageLen)*p.stride:][:p.stride]
}

// Name returns the name that a handle stands for, valid until the table changes.
func (r *records) Name(handle uint32) []byte {
	record := r.record(handle)
	if length := int(record[lengthOffset]); length != longName {
		return record[headerBytes : headerBytes+length]
	}
	return r.pages[handle>>slotBits].longNames[handle%pageLen]
}

// NameBytes is the total length of the names.
func (r *records) NameBytes() int { return r.nameBytes }

// Word returns the 32 bits that the owner keeps beside a name.
func (r *records) Word(handle uint32) uint32 { return binary.LittleEndian.Uint32(r.record(handle)) }

// SetWord changes the 32 bits that the owner keeps beside a name.
func (r *records) SetWord(handle, word uint32) { binary.LittleEndian.PutUint32(r.record(handle), word) }

// Prefetch starts loading the records of some handles.
func (r *records) Prefetch(handles ...uint32) {
	for _, handle := range handles {
		slab.PrefetchSlice(r.record(handle))
	}
}

func (r *records) class(stride int) *sizeClass {
	for i := range r.classes {
		if r.classes[i].stride == stride {
			return &r.classes[i]
		}
	}
	r.classes = append(r.classes, sizeClass{stride: stride})
	return &r.classes[len(r.classes)-1]
}

func (r *records) newPage(stride int) uint32 {
	number := slices.IndexFunc(r.pages, func(p page) bool { return p.stride == 0 })
	if number < 0 {
		if number = len(r.pages); number == maxPages {
			panic("names: out of handles") // MaxLen keeps clear of this.
		}
		r.pages = append(r.pages, page{})
	}
	r.pages[number].stride = stride
	return uint32(number)
}

func (p *page) len() int { return len(p.data.Items) / max(p.stride, 1) }

func (p *page) resize(n int) { p.data.Resize(n*p.stride, pageLen*p.stride) }

func (r *records) add(name []byte) uint32 {
	class := r.class(strideFor(len(name)))
	if n := len(class.pages); n == 0 || r.pages[class.pages[n-1]].len() == pageLen {
		class.pages = append(class.pages, r.newPage(class.stride))
	}
	number := class.pages[len(class.pages)-1]
	p := &r.pages[number]
	handle := number<<slotBits | uint32(p.len())
	p.resize(p.len() + 1)
	r.SetWord(handle, 0)
	r.nameBytes += len(name)
	record := r.record(handle)
	if len(name) >= longName {
		record[lengthOffset] = longName
		p.longNames = append(p.longNames, bytes.Clone(name))
		r.longNameBytes += len(name)
	} else {
		record[lengthOffset] = byte(len(name))
		copy(record[headerBytes:], name)
	}
	return handle
}

// remove frees a record and returns the former handle of the record that now
// takes its place. That is handle itself if nothing had to move.
func (r *records) remove(handle uint32) (moved uint32) {
	r.nameBytes -= len(r.Name(handle))
	hole := &r.pages[handle>>slotBits]
	class := r.class(hole.stride)
	number := class.pages[len(class.pages)-1]
	last := &r.pages[number]
	slot := last.len() - 1
	moved = number<<slotBits | uint32(slot)
	copy(r.record(handle), r.record(moved))
	if last.longNames != nil {
		r.longNameBytes -= len(hole.longNames[handle%pageLen])
		hole.longNames[handle%pageLen] = last.longNames[slot]
		last.longNames = slices.Delete(last.longNames, slot, slot+1)
	}
	last.resize(slot)
	if slot == 0 {
		last.data.Release()
		*last = page{}
		class.pages = class.pages[:len(class.pages)-1]
	}
	return moved
}

func (r *records) sizeBytes() int {
	total := r.longNameBytes
	for i := range r.pages {
		total += r.pages[i].data.SizeBytes()
	}
	return total
}

func (r *records) release() {
	for i := range r.pages {
		r.pages[i].data.Release()
	}
	*r = records{}
}
