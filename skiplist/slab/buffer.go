// Package slab holds pointer-free data for the skiplist and the engine. It is
// the only package in rankd that uses unsafe.
//
// Large buffers live outside the Go heap, so the garbage collector neither scans them nor counts
// them towards its heap goal. Element types must not hold pointers, and no pointer into a buffer
// may outlive the buffer's next Resize or Release.
package slab

import "unsafe"

const (
	// A buffer that is larger than maxHeapBytes gets a memory mapping of its own.
	maxHeapBytes  = 1 << 20
	hugePageBytes = 2 << 20
)

// Buffer is a resizable, contiguous array of T. The zero value is empty.
type Buffer[T any] struct {
	Items   []T
	mapping *mapping // nil while Items is on the Go heap
}

// Resize sets the length to n and keeps the contents. Added items hold arbitrary values. limit is
// the largest length that the buffer will ever be given.
func (b *Buffer[T]) Resize(n, limit int) {
	itemBytes := int(unsafe.Sizeof(b.Items[0]))
	sizeBytes := n * itemBytes
	switch {
	case b.mapping != nil && sizeBytes >= maxHeapBytes/4:
		if b.mapping.use(sizeBytes, limit*itemBytes) {
			b.Items = itemsOf[T](b.mapping)
		}
		b.Items = b.Items[:n]
	case sizeBytes > maxHeapBytes:
		m := new(mapping)
		m.use(sizeBytes, limit*itemBytes)
		b.moveTo(itemsOf[T](m)[:n], m)
	case b.mapping != nil || n > cap(b.Items) || n < cap(b.Items)/2:
		b.moveTo(make([]T, n, n+n/4), nil)
	default:
		b.Items = b.Items[:n]
	}
}

func itemsOf[T any](m *mapping) []T {
	first := (*T)(unsafe.Pointer(&m.region[0]))
	return unsafe.Slice(first, len(m.region)/int(unsafe.Sizeof(*first)))
}

func (b *Buffer[T]) moveTo(items []T, m *mapping) {
	copy(items, b.Items)
	b.Release()
	b.Items, b.mapping = items, m
}

// Release empties the buffer and returns its memory.
func (b *Buffer[T]) Release() {
	if b.mapping != nil {
		b.mapping.release()
	}
	*b = Buffer[T]{}
}

// SizeBytes is the memory that the buffer holds.
func (b *Buffer[T]) SizeBytes() int {
	if b.mapping != nil {
		return b.mapping.usedBytes
	}
	return cap(b.Items) * int(unsafe.Sizeof(b.Items[0]))
}
