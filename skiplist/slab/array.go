package slab

const (
	chunkBits = 18
	chunkLen  = 1 << chunkBits
)

// Array is a dense array of T that grows and shrinks at its end. On Linux, resizing it never copies
// more than a megabyte. The zero value is empty.
type Array[T any] struct {
	chunks []Buffer[T]
	length int
}

// Len is the number of items.
func (a *Array[T]) Len() int { return a.length }

// At returns a pointer to item i. The pointer is valid until the next Resize.
func (a *Array[T]) At(i uint32) *T {
	return &a.chunks[i>>chunkBits].Items[i%chunkLen]
}

// Resize sets the length to n. Added items hold arbitrary values.
func (a *Array[T]) Resize(n int) {
	chunks := (n + chunkLen - 1) / chunkLen
	for len(a.chunks) > chunks {
		last := len(a.chunks) - 1
		a.chunks[last].Release()
		a.chunks = a.chunks[:last]
	}
	for i := min(a.length, n) / chunkLen; i < chunks; i++ {
		if i == len(a.chunks) {
			a.chunks = append(a.chunks, Buffer[T]{})
		}
		a.chunks[i].Resize(min(n-i*chunkLen, chunkLen), chunkLen)
	}
	a.length = n
}

// SizeBytes is the memory that the array holds.
func (a *Array[T]) SizeBytes() int {
	total := 0
	for i := range a.chunks {
		total += a.chunks[i].SizeBytes()
	}
	return total
}
