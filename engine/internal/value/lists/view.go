package lists

// View is a range of a list as it was at one moment. It shares the arrays of the list's chunks, and the
// list copies an array before it writes to it again. So a view is read without a lock, and needs no closing.
type View struct {
	Elements
	source         *Elements
	droppedAtStart int64
}

// View opens a view of the elements [from, to), in O(1) for each chunk. The caller must hold the lock, at least for reading.
func (e *Elements) View(from, to int) *View {
	v := &View{source: e, droppedAtStart: e.droppedBytes.Load()}
	e.share(from, to, &v.Elements)
	return v
}

// RetainedBytes bounds the memory that only the view keeps in use.
func (v *View) RetainedBytes() int {
	return min(int(v.source.droppedBytes.Load()-v.droppedAtStart), v.arrayBytes)
}

// share gives the elements [from, to) to an empty sequence, without copying them.
func (e *Elements) share(from, to int, target *Elements) {
	e.generation.Add(1)
	target.len = to - from
	e.eachPart(from, to, func(c *chunk, from, to int) {
		target.insertChunks(target.chunks.len(), c.slice(from, to))
	})
}
