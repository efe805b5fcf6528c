package lists

import "math"

// insert puts an element before an index, which may be the length.
func (e *Elements) insert(index int, element []byte) {
	encode(e.makeRoom(index, 1, encodedBytes(element)), element)
}

// makeRoom returns the place for count encoded elements before an index. They must fit in one chunk, unless count is 1.
func (e *Elements) makeRoom(index, count, sizeBytes int) []byte {
	i, within := 0, 0
	if e.len > 0 {
		i, within = e.locate(index)
	}
	if !e.fits(i, sizeBytes) {
		i, within = e.split(index), 0
		if e.fits(i-1, sizeBytes) {
			i--
			within = e.chunks.items()[i].count
		} else if !e.fits(i, sizeBytes) {
			e.insertChunks(i, chunk{generation: e.generation.Load()})
		}
	}
	e.len += count
	return e.open(&e.chunks.items()[i], within, count, sizeBytes)
}

// fits reports whether there is a chunk i that may take sizeBytes more.
func (e *Elements) fits(i, sizeBytes int) bool {
	return i >= 0 && i < e.chunks.len() && e.chunks.items()[i].data.len()+sizeBytes <= e.chunkBytes
}

// remove takes out the elements [from, to). It takes O(1) for each chunk that they fill.
func (e *Elements) remove(from, to int) {
	if from >= to {
		return
	}
	chunks, left := e.chunks.items(), to-from
	i, within := e.locate(from)
	if within > 0 {
		n := min(left, chunks[i].count-within)
		e.cut(&chunks[i], within, within+n)
		i, left = i+1, left-n
	}
	end := i
	for ; left > 0 && left >= chunks[end].count; end++ {
		left -= chunks[end].count
		e.drop(&chunks[end])
	}
	if left > 0 {
		e.cut(&chunks[end], 0, left)
	}
	e.len -= to - from
	e.closeChunks(i, end)
	e.joinAround(i)
}

// removeEqual takes out those of the elements [from, to) that equal the given one.
func (e *Elements) removeEqual(from, to int, unwanted []byte) {
	first := e.split(from)
	end := e.split(to)
	chunks, kept := e.chunks.items(), first
	for i := first; i < end; i++ {
		c := &chunks[i]
		e.filter(c, unwanted)
		switch {
		case c.count == 0:
			e.drop(c)
		case kept > 0 && e.mayJoin(&chunks[kept-1], c):
			e.join(&chunks[kept-1], c)
		default:
			chunks[kept] = *c
			kept++
		}
	}
	e.closeChunks(kept, end)
	e.joinAround(kept)
	e.joinAround(first)
}

func (e *Elements) filter(c *chunk, unwanted []byte) {
	if !c.holds(unwanted) {
		return
	}
	if c.count > 1 {
		e.own(c)
	}
	data, keptBytes := c.data.items(), 0
	for rest := data; len(rest) > 0; {
		element, next := cutFirst(rest)
		if string(element) == string(unwanted) {
			c.count--
			e.len--
		} else {
			keptBytes += copy(data[keptBytes:], rest[:len(rest)-len(next)])
		}
		rest = next
	}
	c.data.close(keptBytes, len(data))
	if c.count > 0 && c.data.isSparse() {
		e.reallocate(c)
	}
}

// keep returns the elements [from, to) in chunks that later changes leave alone.
func (e *Elements) keep(from, to int) (kept []chunk, sizeBytes int) {
	e.eachPart(from, to, func(c *chunk, from, to int) {
		part := c.slice(from, to)
		if part.count == c.count {
			c.generation = sharedGeneration
		} else {
			part.data = part.data.clone()
		}
		kept = append(kept, part)
		sizeBytes += chunkStructBytes + len(part.data.array)
	})
	return kept, sizeBytes
}

// restore puts what keep has returned before an index.
func (e *Elements) restore(index int, kept []chunk) {
	switch {
	case len(kept) == 0:
	case len(kept) == 1 && kept[0].data.len() <= e.chunkBytes:
		copy(e.makeRoom(index, kept[0].count, kept[0].data.len()), kept[0].data.items())
	default:
		i := e.split(index)
		e.insertChunks(i, kept...)
		for _, c := range kept {
			e.len += c.count
		}
		e.joinAround(i + len(kept))
		e.joinAround(i)
	}
}

// split makes a chunk start at an index, and returns that chunk's position. For the index Len it returns the number of chunks.
func (e *Elements) split(index int) int {
	if index == e.len {
		return e.chunks.len()
	}
	i, within := e.locate(index)
	if within == 0 {
		return i
	}
	c := &e.chunks.items()[i]
	tail := c.slice(within, c.count)
	tail.data, tail.generation = tail.data.clone(), e.generation.Load()
	e.cut(c, within, c.count)
	e.insertChunks(i+1, tail)
	return i + 1
}

// joinAround joins small neighbours among the two chunks on either side of the boundary before chunk i.
func (e *Elements) joinAround(i int) {
	for right := min(i+1, e.chunks.len()-1); right >= max(i-1, 1); right-- {
		if chunks := e.chunks.items(); e.mayJoin(&chunks[right-1], &chunks[right]) {
			e.join(&chunks[right-1], &chunks[right])
			e.closeChunks(right, right+1)
		}
	}
}

// mayJoin leaves room in the result. Otherwise a list of about one chunk would split and join at every push and pop.
func (e *Elements) mayJoin(left, right *chunk) bool {
	return left.data.len()+right.data.len() <= e.chunkBytes*3/4
}

func (e *Elements) join(left, right *chunk) {
	copy(e.open(left, left.count, right.count, right.data.len()), right.data.items())
	e.drop(right)
}

func (e *Elements) insertChunks(i int, chunks ...chunk) {
	copy(e.chunks.open(i, len(chunks), math.MaxInt), chunks)
	for _, c := range chunks {
		e.arrayBytes += len(c.data.array)
	}
}

// closeChunks removes the chunks [from, to), whose arrays have been dropped or moved.
func (e *Elements) closeChunks(from, to int) {
	if from == to {
		return
	}
	clear(e.chunks.close(from, to))
	if e.chunks.isSparse() {
		e.chunks = e.chunks.clone()
	}
}

// open returns the place for count encoded elements before an index of a chunk.
func (e *Elements) open(c *chunk, index, count, sizeBytes int) []byte {
	e.own(c)
	e.arrayBytes -= len(c.data.array)
	room := c.data.open(c.offset(index), sizeBytes, e.chunkBytes)
	e.arrayBytes += len(c.data.array)
	c.count += count
	return room
}

// cut removes some of a chunk's elements, but not all.
func (e *Elements) cut(c *chunk, from, to int) {
	if from > 0 && to < c.count {
		e.own(c)
	}
	c.data.close(c.offset(from), c.offset(to))
	c.count -= to - from
	if c.data.isSparse() {
		e.reallocate(c)
	}
}

// own must be called before a chunk's array is written to.
func (e *Elements) own(c *chunk) {
	if c.generation != e.generation.Load() {
		e.reallocate(c)
	}
}

func (e *Elements) reallocate(c *chunk) {
	e.drop(c)
	c.data, c.generation = c.data.clone(), e.generation.Load()
	e.arrayBytes += len(c.data.array)
}

// drop stops counting a chunk's array.
func (e *Elements) drop(c *chunk) {
	e.arrayBytes -= len(c.data.array)
	if c.generation != e.generation.Load() {
		e.droppedBytes.Add(int64(len(c.data.array)))
	}
}
