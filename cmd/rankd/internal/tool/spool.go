package tool

import (
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"encoding/gob"
	"io"
	"os"
	"slices"
	"strings"

	"rankd/cmd/rankd/internal/rows"
	"rankd/engine"
)

// spool keeps sorted runs of rows on disk in blocks, so that they can be merged, and read in either direction.
type spool struct {
	file       *os.File
	sizeBytes  int64
	blockBytes int
	columns    rows.Columns
	err        error
}

// spooledRow is sorted by its order, and then by its member. The order is empty if there is only one run.
type spooledRow struct {
	rows.Row
	Order string
}

// A spoolRun has the rows of a board or of one of its parts, lowest first.
type spoolRun struct {
	spool  *spool
	stored []spoolExtent
	// block has the rows that are in memory: those that have yet to be stored, or later those that are next in the merge.
	block      []spooledRow
	blockBytes int
}

type spoolExtent struct{ offset, sizeBytes int64 }

// newSpool picks the size of a block by the number of runs, because a merge holds one block of each.
func newSpool(runs int) (*spool, error) {
	const mostBlockBytes, mergeBytes = 1 << 20, 32 << 20
	file, err := os.CreateTemp("", "rankd-export")
	if err != nil {
		return nil, err
	}
	s := &spool{file: file, blockBytes: min(mostBlockBytes, mergeBytes/runs)}
	// A removed file stays usable while it is open, and disappears however the export ends.
	if err := os.Remove(file.Name()); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *spool) close() { _ = s.file.Close() } // The file has no name, so its data is gone anyway.

func (r *spoolRun) add(found engine.Row, order []byte) {
	const rowBytes = 72
	row := rows.Row{Member: string(found.Member), Score: found.Score, Fields: string(found.Fields), Data: string(found.Data)}
	r.block = append(r.block, spooledRow{row, string(order)})
	r.spool.columns.Include(row)
	r.blockBytes += rowBytes + len(row.Member) + len(row.Fields) + len(row.Data) + len(order)
	if r.blockBytes > r.spool.blockBytes {
		r.flush()
	}
}

func (r *spoolRun) isEmpty() bool { return len(r.block)+len(r.stored) == 0 }

func (r *spoolRun) flush() {
	if len(r.block) == 0 {
		return
	}
	s := r.spool
	var encoded bytes.Buffer
	errEncode := gob.NewEncoder(&encoded).Encode(r.block)
	n, err := encoded.WriteTo(s.file)
	r.stored = append(r.stored, spoolExtent{s.sizeBytes, n})
	s.sizeBytes, s.err = s.sizeBytes+n, cmp.Or(s.err, errEncode, err)
	r.block, r.blockBytes = r.block[:0], 0
}

// load reads the run's lowest or highest block that is left, and returns its size on disk.
func (r *spoolRun) load(fromHighest bool) (sizeBytes int64, err error) {
	var next spoolExtent
	if last := len(r.stored) - 1; fromHighest {
		next, r.stored = r.stored[last], r.stored[:last]
	} else {
		next, r.stored = r.stored[0], r.stored[1:]
	}
	r.block = nil // A decoder would leave old values in place of the empty ones.
	err = gob.NewDecoder(io.NewSectionReader(r.spool.file, next.offset, next.sizeBytes)).Decode(&r.block)
	if fromHighest {
		slices.Reverse(r.block)
	}
	return next.sizeBytes, err
}

// write merges some runs to standard output, best first.
func (s *spool) write(ctx context.Context, runs []*spoolRun, isAscending bool, format string) error {
	for _, run := range runs {
		run.flush()
	}
	if s.err != nil {
		return s.err
	}
	out := rows.NewWriter(os.Stdout, format, s.columns)
	return cmp.Or(s.merge(ctx, runs, !isAscending, out), out.Flush())
}

func (s *spool) merge(ctx context.Context, runs []*spoolRun, fromHighest bool, out *rows.Writer) error {
	bar := newProgress("writing", s.sizeBytes, true)
	defer clearProgress(bar)
	refill := func(run *spoolRun) error {
		if len(run.block) > 0 || len(run.stored) == 0 {
			return nil
		}
		sizeBytes, err := run.load(fromHighest)
		_ = bar.Add64(sizeBytes)
		return cmp.Or(err, ctx.Err())
	}
	pending := &runHeap{fromHighest: fromHighest}
	for _, run := range runs {
		if err := refill(run); err != nil {
			return err
		}
		if len(run.block) > 0 {
			heap.Push(pending, run)
		}
	}
	for pending.Len() > 0 {
		run := pending.runs[0]
		row := run.block[0].Row
		run.block = run.block[1:]
		if err := cmp.Or(out.Write(row), refill(run)); err != nil {
			return err
		}
		if len(run.block) > 0 {
			heap.Fix(pending, 0)
		} else {
			heap.Pop(pending)
		}
	}
	return nil
}

// runHeap implements heap.Interface. Its first run has the next row of a merge.
type runHeap struct {
	runs        []*spoolRun
	fromHighest bool
}

func (h *runHeap) Len() int      { return len(h.runs) }
func (h *runHeap) Swap(i, j int) { h.runs[i], h.runs[j] = h.runs[j], h.runs[i] }
func (h *runHeap) Push(run any)  { h.runs = append(h.runs, run.(*spoolRun)) }

func (h *runHeap) Pop() any {
	last := h.runs[len(h.runs)-1]
	h.runs = h.runs[:len(h.runs)-1]
	return last
}

func (h *runHeap) Less(i, j int) bool {
	if h.fromHighest {
		i, j = j, i
	}
	a, b := &h.runs[i].block[0], &h.runs[j].block[0]
	return cmp.Or(strings.Compare(a.Order, b.Order), strings.Compare(a.Member, b.Member)) < 0
}
