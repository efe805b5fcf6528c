package engine

import "rankd/engine/internal/board"

// AddTo adds the counts that the ranks need to a batch, and returns their queries. There may be none.
func (r *SubmitRun) AddTo(batch *SpreadBatch) (queries []int) {
	for i := range r.submits {
		s := &r.submits[i]
		if s.reply != nil {
			continue
		}
		s.rowQuery = batch.addCount(s.row, s.part)
		s.previousQuery, queries = s.rowQuery, append(queries, s.rowQuery)
		if s.outcome.PreviousRank > 0 && s.outcome.Changed {
			s.previousQuery = batch.addCount(s.previous, s.part)
			queries = append(queries, s.previousQuery)
		}
	}
	return queries
}

// Finish works out the ranks, once the batch has answered all queries of AddTo.
func (r *SubmitRun) Finish(batch *SpreadBatch) {
	for i := range r.submits {
		s := &r.submits[i]
		if s.reply != nil {
			continue
		}
		rank, hasRank := r.rankAmongAll(batch, i, s.rowQuery, &s.row, s.outcome.Rank)
		previousRank, hasPrevious := r.rankAmongAll(batch, i, s.previousQuery, &s.previous, s.outcome.PreviousRank)
		if hasRank && hasPrevious {
			s.ranked.Rank, s.ranked.PreviousRank = rank, previousRank
		}
	}
}

// rankAmongAll takes a rank within the part of submission i, or 0 for none. It returns false if the other parts
// were counted in another season or another order.
func (r *SubmitRun) rankAmongAll(batch *SpreadBatch, i, query int, place *board.Entry, inPart int) (rank int, ok bool) {
	if inPart == 0 {
		return 0, true
	}
	count, ok := batch.count(query)
	o := &r.submits[i].outcome
	if !ok || count.Season != o.Season || count.Ascending != o.Ascending || count.Ties != o.Ties || count.Format != o.Format {
		return 0, false
	}
	return inPart + r.aheadInOtherParts(i, place, count.Below, count.Total), true
}
