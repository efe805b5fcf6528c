package engine

import (
	"bytes"
	"math"
	"strconv"

	"rankd/engine/internal/board"
	"rankd/engine/internal/command"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/resp"
)

// MaxRankedSubmits is the most calls of a SubmitRun. Correcting their ranks takes quadratic time.
const MaxRankedSubmits = 128

var storeRanksCommand, oldTokenCommand = register(command.StoreRanks), register(command.FindOldToken)

// NeedsRanks reports whether the call is an LB.SUBMIT without NORANK. The reply of its piece must go to a SubmitRun.
func (c *Call) NeedsRanks() bool {
	if c.Command.Name != "lb.submit" {
		return false
	}
	_, wantsRanks := command.SubmitOptions(c.Args)
	return wantsRanks
}

// OldTokenCall returns a read for the head's slot, if the call may repeat a submission from before the board was
// spread. The reply to that read is the client's, unless it is null. The time is in Unix milliseconds.
func (b *SpreadBoard) OldTokenCall(call *Call, now int) (ask Call, mustAsk bool) {
	if now > b.oldTokensEnd || call.Command.Name != "lb.submit" {
		return Call{}, false
	}
	if id, _ := command.SubmitOptions(call.Args); id == nil {
		return Call{}, false
	}
	return oldTokenCommand.call(call.Args[1:]...), true
}

// SubmitRun finds the ranks for consecutive submissions of one client to one board, which the parts have done. Its
// replies are those that an ordinary board would have given, although the other parts are counted after the last one.
//
// Call Add for each submission, then AddTo, and Finish once the batch has answered. Then run the TokenCalls.
type SubmitRun struct {
	board   *SpreadBoard
	resp3   bool
	submits []rankedSubmit
	stored  []int // the submission of each of the TokenCalls
}

type rankedSubmit struct {
	part  int
	id    []byte
	reply []byte // nil until it is known
	// outcome holds the part's own ranks, and is zero if the part gave the client's reply.
	outcome       leaderboard.PartOutcome
	row, previous board.Entry
	// rowQuery and previousQuery are the counts in the batch, and ranked is the outcome with them.
	rowQuery, previousQuery int
	ranked                  leaderboard.Outcome
}

// NewSubmitRun starts a run for a client of one protocol.
func (b *SpreadBoard) NewSubmitRun(resp3 bool) *SubmitRun { return &SubmitRun{board: b, resp3: resp3} }

// Add takes the piece of the next submission and its reply, which may be an error. The piece's arguments must stay valid.
func (r *SubmitRun) Add(piece PartCall, reply []byte) {
	args := piece.Call.Args[:len(piece.Call.Args)-1]
	s := rankedSubmit{part: piece.Part}
	encoded := bytes.TrimSuffix(reply[lineBytes(reply):], []byte("\r\n"))
	switch {
	case reply[0] != '$':
		s.reply = bytes.Clone(reply)
	case s.outcome.Read(encoded) != nil:
		s.outcome, s.reply = leaderboard.PartOutcome{}, []byte("-UNKNOWN the reply of the member's part is malformed\r\n")
	default:
		s.id, _ = command.SubmitOptions(args)
		s.row, s.previous = s.outcome.Rows(args[2])
		s.ranked = s.outcome.WithoutRanks()
	}
	r.submits = append(r.submits, s)
}

// aheadInOtherParts takes a count of the other parts from after the run, and returns how many of their rows ranked
// better than a place when submission i was done.
func (r *SubmitRun) aheadInOtherParts(i int, place *board.Entry, below, total int) int {
	s := &r.submits[i]
	for j := i + 1; j < len(r.submits); j++ {
		later := &r.submits[j]
		if !later.outcome.Changed || later.outcome.IsResend || later.part == s.part {
			continue
		}
		if board.Compare(later.row, *place) < 0 {
			below--
		}
		if later.outcome.PreviousRank == 0 {
			total--
		} else if board.Compare(later.previous, *place) < 0 {
			below++
		}
	}
	// The writes of other clients may have moved the rows that were corrected for.
	if s.outcome.Ascending {
		return max(0, below)
	}
	return max(0, total-below)
}

// TokenCalls returns the writes that store the ranks with the submissions' IDs, so that a resend gets the same reply.
func (r *SubmitRun) TokenCalls() (calls []PartCall) {
	r.stored = r.stored[:0]
	for i := range r.submits {
		if s := &r.submits[i]; s.id != nil {
			rank, previousRank := strconv.AppendInt(nil, int64(s.ranked.Rank), 10), strconv.AppendInt(nil, int64(s.ranked.PreviousRank), 10)
			calls = append(calls, PartCall{s.part, storeRanksCommand.call(r.board.Keys[s.part], s.row.Member, s.id, rank, previousRank)})
			r.stored = append(r.stored, i)
		}
	}
	return calls
}

// TakeTokenReply takes the reply to the TokenCall of an index. It ignores an error, because the submission is done.
func (r *SubmitRun) TakeTokenReply(index int, reply []byte) {
	if reply[0] == '*' || reply[0] == '%' {
		r.submits[r.stored[index]].reply = bytes.Clone(reply)
	}
}

// Reply returns the client's reply to a submission. Its ranks are null if Finish has not found them.
func (r *SubmitRun) Reply(i int) []byte {
	s := &r.submits[i]
	if s.reply == nil {
		out := resp.Writer{RESP3: r.resp3, LimitBytes: math.MaxInt}
		command.ReplyOutcome(&out, &s.ranked)
		s.reply = out.Buffer
	}
	return s.reply
}
