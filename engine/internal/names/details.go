package names

import (
	"encoding/binary"
	"math"

	"rankd/skiplist/slab"
)

// A detail is stored apart from its name's record, so that records stay short and have few formats.
// The record holds the detail's place: its length in 2 bytes, and its slot in 4. The slot holds the
// record's handle, then the detail, and then padding to a multiple of detailStepBytes. A detail so
// costs its length plus at most 13 bytes.
const (
	// MaxDetailBytes is the length of the longest detail.
	MaxDetailBytes = math.MaxUint16

	detailPlaceBytes = 6
	ownerBytes       = 4
	detailStepBytes  = 4
)

// detailStore keeps the slots of each size densely, as records does.
type detailStore struct {
	bySize    []*slab.Buffer[byte] // indexed by the length of a slot, in steps
	count     int
	sizeBytes int
}

type detailPlace struct{ length, slot int }

func (p detailPlace) slotBytes() int {
	return ownerBytes + (p.length+detailStepBytes-1)/detailStepBytes*detailStepBytes
}

func (d *detailStore) slot(place detailPlace) []byte {
	size := place.slotBytes()
	return d.bySize[size/detailStepBytes].Items[place.slot*size:][:size]
}

// resize adds a slot to those of a size, or removes the last one, and returns their new number.
func (d *detailStore) resize(slotBytes, by int) (slots int) {
	const pointerBytes, bufferBytes = 8, 32
	index := slotBytes / detailStepBytes
	if missing := index + 1 - len(d.bySize); missing > 0 {
		d.bySize = append(d.bySize, make([]*slab.Buffer[byte], missing)...)
		d.sizeBytes += missing * pointerBytes
	}
	if d.bySize[index] == nil {
		d.bySize[index] = new(slab.Buffer[byte])
		d.sizeBytes += bufferBytes
	}
	buffer := d.bySize[index]
	d.sizeBytes -= buffer.SizeBytes()
	buffer.Resize(len(buffer.Items)+by*slotBytes, MaxLen*slotBytes)
	d.sizeBytes += buffer.SizeBytes()
	d.count += by
	return len(buffer.Items) / slotBytes
}

func (d *detailStore) totalBytes() int {
	if d == nil {
		return 0
	}
	return d.sizeBytes
}

func (d *detailStore) release() {
	if d == nil {
		return
	}
	for _, buffer := range d.bySize {
		if buffer != nil {
			buffer.Release()
		}
	}
}

// HasDetails reports whether any name has a detail.
func (r *records) HasDetails() bool { return r.details != nil }

// Detail returns a name's detail, or nil. The slice is valid until the table changes.
func (r *records) Detail(handle uint32) []byte {
	if r.details == nil {
		return nil
	}
	return r.storedDetail(handle)
}

func (r *records) storedDetail(handle uint32) []byte {
	place := r.placeOfDetail(handle)
	if place.length == 0 {
		return nil
	}
	return r.details.slot(place)[ownerBytes:][:place.length:place.length]
}

func (r *records) placeOfDetail(handle uint32) detailPlace {
	p, record := r.locate(handle)
	if !p.hasDetail() {
		return detailPlace{}
	}
	stored := record[p.nameAt-detailPlaceBytes:]
	return detailPlace{int(binary.LittleEndian.Uint16(stored)), int(binary.LittleEndian.Uint32(stored[2:]))}
}

func (r *records) setPlaceOfDetail(handle uint32, place detailPlace) {
	p, record := r.locate(handle)
	stored := record[p.nameAt-detailPlaceBytes:]
	binary.LittleEndian.PutUint16(stored, uint16(place.length))
	binary.LittleEndian.PutUint32(stored[2:], uint32(place.slot))
}

func (r *records) addDetail(handle uint32, detail []byte) {
	if r.details == nil {
		r.details = new(detailStore)
	}
	place := detailPlace{length: len(detail)}
	place.slot = r.details.resize(place.slotBytes(), +1) - 1
	r.writeDetail(handle, place, detail)
}

func (r *records) writeDetail(handle uint32, place detailPlace, detail []byte) {
	slot := r.details.slot(place)
	binary.LittleEndian.PutUint32(slot, handle)
	copy(slot[ownerBytes:], detail)
	r.setPlaceOfDetail(handle, place)
}

func (r *records) replaceDetail(handle uint32, detail []byte) {
	old := r.placeOfDetail(handle)
	if place := (detailPlace{len(detail), old.slot}); old.length > 0 && place.slotBytes() == old.slotBytes() {
		r.writeDetail(handle, place, detail)
		return
	}
	r.removeDetail(handle)
	if len(detail) > 0 {
		r.addDetail(handle, detail)
	}
}

// removeDetail moves the last slot of the same size into the hole.
func (r *records) removeDetail(handle uint32) {
	hole := r.placeOfDetail(handle)
	if hole.length == 0 {
		return
	}
	size := hole.slotBytes()
	slots := r.details.bySize[size/detailStepBytes].Items
	last := slots[len(slots)-size:]
	owner := binary.LittleEndian.Uint32(last)
	copy(r.details.slot(hole), last)
	r.setPlaceOfDetail(owner, detailPlace{r.placeOfDetail(owner).length, hole.slot})
	r.setPlaceOfDetail(handle, detailPlace{})
	r.details.resize(size, -1)
	if r.details.count == 0 {
		r.details.release()
		r.details = nil
	}
}

// reassignDetail must be called before a record moves to another handle.
func (r *records) reassignDetail(from, to uint32) {
	if place := r.placeOfDetail(from); place.length > 0 {
		binary.LittleEndian.PutUint32(r.details.slot(place), to)
	}
}
