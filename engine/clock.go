package engine

const rewindName = "clock|rewind"

// clockRewind repairs the log's time after a leader's clock has run ahead. It answers
// with the milliseconds by which the time went back.
func clockRewind(x *execution, _ [][]byte) error {
	if x.depth > 1 || x.rehearsal != nil {
		return replyError("ERR CLOCK REWIND is not allowed inside a transaction")
	}
	aheadBy := max(0, x.space.Time()-x.leaderTime)
	if aheadBy > 0 {
		x.space.Rewind(x.leaderTime)
		x.now = x.leaderTime
	}
	x.out.Int(aheadBy)
	return nil
}
