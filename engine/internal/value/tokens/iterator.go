package tokens

// iterator reads by arrival the tokens that a store held when the iterator was made.
type iterator struct {
	chunks chunkList
	runs   []run // copies, none of which is empty
}

// iterate returns an iterator that shares the log's list of chunks, and so is valid until the store changes.
func (s *store) iterate() iterator {
	runs := make([]run, 0, len(s.runs.byDeadline))
	for _, r := range s.runs.byArrival {
		if !r.isEmpty() {
			runs = append(runs, *r)
		}
	}
	return iterator{s.log.chunks, runs}
}

func (it *iterator) isDone() bool { return len(it.runs) == 0 }

func (it *iterator) next() (t token, deadline int) {
	r := &it.runs[0]
	t = r.pop(it.chunks)
	if r.isEmpty() {
		it.runs = it.runs[1:]
	}
	return t, r.deadlineOf(t)
}

// passedChunks counts the chunks at the front of the list that hold no further token.
func (it *iterator) passedChunks() int {
	if it.isDone() {
		return len(it.chunks)
	}
	return it.chunks.position(it.runs[0].head.ordinal)
}
