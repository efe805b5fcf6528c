package lists

import "rankd/engine/internal/chunked"

// deque is a run of items with spare room at both ends of its array. A chunk keeps its bytes in
// one, and a list keeps its chunks in one.
type deque[T any] struct {
	array      []T
	start, end int
}

func (d *deque[T]) items() []T { return d.array[d.start:d.end] }

func (d *deque[T]) len() int { return d.end - d.start }

// clone returns a copy without spare room.
func (d *deque[T]) clone() deque[T] {
	array := make([]T, d.len())
	chunked.Copy(array, d.items())
	return deque[T]{array: array, end: len(array)}
}

// isSparse reports whether the array is worth replacing with a smaller one.
func (d *deque[T]) isSparse() bool { return d.len() < len(d.array)/4 }

// open makes room for n items at an index by moving the shorter side, and returns that room. The
// array gets no spare room beyond maxLen.
func (d *deque[T]) open(at, n, maxLen int) []T {
	movesFront := at < d.len()-at
	if movesFront && d.start < n || !movesFront && len(d.array)-d.end < n {
		d.recenter(n, movesFront, maxLen)
	}
	if movesFront {
		copy(d.array[d.start-n:], d.array[d.start:d.start+at])
		d.start -= n
	} else {
		copy(d.array[d.start+at+n:], d.array[d.start+at:d.end])
		d.end += n
	}
	return d.array[d.start+at:][:n]
}

// recenter makes room for n items at one end, and shares the remaining room between both ends. It
// keeps the array only if enough room remains to pay for the move.
func (d *deque[T]) recenter(n int, atFront bool, maxLen int) {
	items, needed := d.items(), d.len()+n
	if len(d.array) < max(needed, min(needed+len(items)/4, maxLen)) {
		d.array = make([]T, max(needed, min(needed+len(items)/2, maxLen)))
	}
	d.start = (len(d.array) - needed) / 2
	if atFront {
		d.start += n
	}
	d.end = d.start + copy(d.array[d.start:], items)
	clear(d.array[:d.start])
	clear(d.array[d.end:])
}

// close removes the items [from, to) by moving the shorter side, and returns the part of the array
// that has become spare. Removing items at an end writes nothing to the array.
func (d *deque[T]) close(from, to int) (vacated []T) {
	items, n := d.items(), to-from
	if from < len(items)-to {
		copy(items[n:], items[:from])
		d.start += n
		return items[:n]
	}
	copy(items[from:], items[to:])
	d.end -= n
	return items[len(items)-n:]
}
