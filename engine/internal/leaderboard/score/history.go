package score

import "rankd/engine/internal/wire"

// History is what a member of a board with a window has gained in each period: a period's number and
// an amount, newest first. The member's score is always summed anew from it, in that order, so no
// rounding error outlives the period that caused it.
type History []byte

// StartHistory makes the history of a member whose whole score is from one period.
func (f Format) StartHistory(buffer []byte, period int, amount Score) History {
	return f.AppendBinary(wire.AppendInt(buffer[:0], period), amount)
}

// Gain adds an amount to a period, which must be no older than any in the history. It builds the
// result in buffer. It returns false if the sum of this window or of any later one would not be a score.
func (f Format) Gain(h History, period int, amount Score, buffer []byte) (gained History, sum Score, ok bool) {
	if r := (wire.Reader{Data: h}); len(h) > 0 && r.Int() == period {
		ok = f.Add(&amount, new(f.Read(&r)))
		if !ok {
			return nil, Score{}, false
		}
		h = r.Data
	}
	return f.Since(append(f.StartHistory(buffer, period, amount), h...), 0)
}

// Since returns the part of a history from a period on, and its sum. It returns false if the history is
// malformed or cannot be summed. That cannot happen to one that Gain has made.
func (f Format) Since(h History, firstPeriod int) (recent History, sum Score, ok bool) {
	r, kept := wire.Reader{Data: h}, 0
	for len(r.Data) > 0 && r.Int() >= firstPeriod {
		ok = f.Add(&sum, new(f.Read(&r)))
		if !ok {
			return nil, Score{}, false
		}
		kept = len(h) - len(r.Data)
	}
	return h[:kept], sum, r.Err == nil
}
