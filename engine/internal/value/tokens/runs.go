package tokens

import (
	"container/heap"
	"math"
	"slices"
	"sort"
)

// run is a stretch of the log in which the deadlines never fall, so its tokens expire from the
// front. A store has a single run until the window is lowered or the clock is rewound.
type run struct {
	head token // the first token that has not been deleted
	end  int   // the ordinal after the last token
	// latest caps the deadlines. Shorten lowers it, and so changes no record that a walk may be reading.
	latest    int
	heapIndex int
}

func (r *run) isEmpty() bool { return r.head.ordinal == r.end }

func (r *run) deadlineOf(t token) int { return min(t.recordedDeadline, r.latest) }

func (r *run) firstDeadline() int { return r.deadlineOf(r.head) }

// pop takes the first token off a run that is not empty.
func (r *run) pop(chunks chunkList) token {
	t := r.head
	if t.ordinal+1 == r.end {
		r.head = token{ordinal: r.end}
	} else {
		r.head = chunks.after(t)
	}
	return t
}

// countExpired counts the tokens whose deadline is before now. The run's first token must be one of them.
func (r *run) countExpired(chunks chunkList, now int) int {
	isBeyond := func(t token) bool {
		return t.ordinal >= r.end || t.ordinal > r.head.ordinal && r.deadlineOf(t) >= now
	}
	c := chunks[sort.Search(len(chunks), func(i int) bool { return isBeyond(chunks[i].firstToken()) })-1]
	return c.search(isBeyond).ordinal + 1 - r.head.ordinal
}

// runQueue divides the tokens into runs, and merges the runs in the order of deletion.
type runQueue struct {
	// byArrival also holds empty runs, until they are the majority. Removing each at once would take quadratic time.
	byArrival  []*run
	byDeadline runHeap
}

func (q *runQueue) sizeBytes() int {
	const runBytes, pointerBytes = 64, 8
	return runBytes*len(q.byArrival) + pointerBytes*(cap(q.byArrival)+cap(q.byDeadline))
}

// earliest is the run whose first token is the next to be deleted.
func (q *runQueue) earliest() *run { return q.byDeadline[0] }

func (q *runQueue) deadlineOf(t token) int {
	i := sort.Search(len(q.byArrival), func(i int) bool { return q.byArrival[i].end > t.ordinal })
	return q.byArrival[i].deadlineOf(t)
}

// push takes the log's newest token, and the recorded deadline of the token before it.
func (q *runQueue) push(t token, previousDeadline int) {
	if n := len(q.byArrival); n > 0 && t.recordedDeadline >= previousDeadline {
		if last := q.byArrival[n-1]; !last.isEmpty() && last.end == t.ordinal && t.recordedDeadline <= last.latest {
			last.end++
			return
		}
	}
	r := &run{head: t, end: t.ordinal + 1, latest: math.MaxInt}
	q.byArrival = append(q.byArrival, r)
	heap.Push(&q.byDeadline, r)
}

// dropNewest reverses the last push.
func (q *runQueue) dropNewest() {
	n := len(q.byArrival)
	last := q.byArrival[n-1]
	last.end--
	if last.isEmpty() {
		heap.Remove(&q.byDeadline, last.heapIndex)
		q.byArrival = slices.Delete(q.byArrival, n-1, n)
	}
}

func (q *runQueue) popEarliest(chunks chunkList) token {
	r := q.earliest()
	t := r.pop(chunks)
	if !r.isEmpty() {
		heap.Fix(&q.byDeadline, 0)
		return t
	}
	heap.Pop(&q.byDeadline)
	if len(q.byArrival) > 2*len(q.byDeadline) {
		q.byArrival = slices.DeleteFunc(q.byArrival, (*run).isEmpty)
	}
	return t
}

func (q *runQueue) shorten(latest int) {
	for _, r := range q.byDeadline {
		r.latest = min(r.latest, latest)
	}
	heap.Init(&q.byDeadline)
}

// runHeap holds the runs that are not empty, by the deadline and then the arrival of their first tokens.
type runHeap []*run

func (h runHeap) Len() int { return len(h) }

func (h runHeap) Less(i, j int) bool {
	a, b := h[i].firstDeadline(), h[j].firstDeadline()
	return a < b || a == b && h[i].end < h[j].end
}

func (h runHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapIndex, h[j].heapIndex = i, j
}

func (h *runHeap) Push(element any) {
	r := element.(*run)
	r.heapIndex = len(*h)
	*h = append(*h, r)
}

func (h *runHeap) Pop() any {
	n := len(*h)
	r := (*h)[n-1]
	*h = slices.Delete(*h, n-1, n)
	return r
}

// visitDue visits the runs at and below position i whose first deadline is before now, until visit returns false.
func (h runHeap) visitDue(i, now int, visit func(*run) (more bool)) (more bool) {
	if i >= len(h) || h[i].firstDeadline() >= now {
		return true
	}
	return visit(h[i]) && h.visitDue(2*i+1, now, visit) && h.visitDue(2*i+2, now, visit)
}
