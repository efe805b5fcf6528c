package engine

import (
	"bytes"
	"slices"
	"strconv"

	"rankd/engine/internal/command"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/part"
)

// PartCall is a call on one part of a spread board.
type PartCall struct {
	Part int
	Call Call
}

// Splitter turns calls of the kind ForMembers into calls on parts. Its zero value is ready for use. It reuses its
// memory, so its results are valid until Reset. They also refer to the arguments of the original calls.
type Splitter struct {
	// NeverWaits has Split return SplitWouldWait instead of waiting for the engine's lock.
	NeverWaits bool

	pieces []PartCall
	args   [][]byte
	stamps []byte
	order  []placedItem
}

// SplitWouldWait is the refusal for a call that must be split again, by a Splitter that may wait.
const SplitWouldWait = "TRYAGAIN the data is locked; nothing was done"

// placedItem sorts by the part of an item, and then by its position in the call.
type placedItem uint64

func (p placedItem) part() int { return int(p >> 32) }

func (p placedItem) item() int { return int(uint32(p)) }

// Reset ends the life of all results.
func (s *Splitter) Reset() {
	const maxKeptArgs = 16 << 10
	if cap(s.args) > maxKeptArgs {
		*s = Splitter{}
		return
	}
	clear(s.pieces)
	clear(s.args)
	s.pieces, s.args, s.stamps = s.pieces[:0], s.args[:0], s.stamps[:0]
}

// Split returns the pieces of a call, in the order of their parts, or else the error that is the call's reply.
// The time is the node's clock, in Unix microseconds. Each written member gets a later stamp than any that
// this engine has given before, which orders it among its ties.
func (s *Splitter) Split(e *Engine, board *SpreadBoard, call *Call, nowMicros int) (pieces []PartCall, refusal string) {
	first := len(s.pieces)
	items, err := itemsOf(call)
	if err != nil {
		return nil, err.Error()
	}
	stamp, count := 0, items.Count()
	if call.Command.spread.onPart.definition.IsStamped {
		stamp = e.takeStamps(nowMicros, count)
	}
	switch {
	case call.Command.Name == "zremrangebyscore":
		for i := range board.Keys {
			s.addWhole(board, call, i, 0)
		}
	case count == 0:
		s.addWhole(board, call, 0, 0)
	case count == 1:
		s.addWhole(board, call, part.Of(items.Member(call.Args, 0), len(board.Keys)), stamp)
	default:
		if refusal := s.checkBans(e, call, items); refusal != "" {
			return nil, refusal
		}
		s.addByPart(board, call, items, stamp)
	}
	return slices.Clip(s.pieces[first:]), ""
}

func itemsOf(call *Call) (command.Items, error) {
	switch call.Command.Name {
	case "zadd":
		return command.AddItems(call.Args)
	case "zincrby":
		return command.Items{From: 3, To: 4, Len: 1}, nil
	case "zrem", "zmscore":
		return command.Items{From: 2, To: len(call.Args), Len: 1}, nil
	case "lb.stage":
		return command.StageItems(call.Args), nil
	}
	return command.Items{From: 2, To: 3, Len: 1}, nil
}

// takeStamps returns the first of n consecutive stamps.
func (e *Engine) takeStamps(nowMicros, n int) (first int) {
	for {
		last := e.lastStamp.Load()
		first = max(int(last)+1, nowMicros)
		if e.lastStamp.CompareAndSwap(last, int64(first+n-1)) {
			return first
		}
	}
}

// checkBans keeps a ZADD from being refused by one part and done by the others. Every group has all bans.
func (s *Splitter) checkBans(e *Engine, call *Call, items command.Items) (refusal string) {
	switch {
	case call.Command.Name != "zadd" || !e.hasBans.Load():
		return ""
	case !s.NeverWaits:
		e.mu.RLock()
	case !e.mu.TryRLock():
		return SplitWouldWait
	}
	defer e.mu.RUnlock()
	bans := leaderboard.Bans(e.space, 0)
	for i := range items.Count() {
		if bans.Find(items.Member(call.Args, i)).Found {
			return leaderboard.ErrBanned.Error()
		}
	}
	return ""
}

// addWhole makes a piece with all of the call's arguments. The stamp is 0 for a command that takes none.
func (s *Splitter) addWhole(board *SpreadBoard, call *Call, index, stamp int) {
	firstArg, firstStamp := len(s.args), len(s.stamps)
	s.args = append(s.args, call.Args...)
	if stamp != 0 {
		s.stamps = command.AppendStamp(s.stamps, stamp)
	}
	s.finishPiece(board, call, index, firstArg, firstStamp)
}

func (s *Splitter) addByPart(board *SpreadBoard, call *Call, items command.Items, stamp int) {
	s.order = s.order[:0]
	for i := range items.Count() {
		s.order = append(s.order, placedItem(part.Of(items.Member(call.Args, i), len(board.Keys)))<<32|placedItem(i))
	}
	slices.Sort(s.order)
	for rest := s.order; len(rest) > 0; {
		index, firstArg, firstStamp, n := rest[0].part(), len(s.args), len(s.stamps), 0
		s.args = append(s.args, call.Args[:items.From]...)
		for ; n < len(rest) && rest[n].part() == index; n++ {
			s.args = append(s.args, call.Args[items.From+rest[n].item()*items.Len:][:items.Len]...)
			if stamp != 0 {
				s.stamps = command.AppendStamp(s.stamps, stamp+rest[n].item())
			}
		}
		s.args = append(s.args, call.Args[items.To:]...)
		if call.Command.Name == "lb.stage" {
			s.args[firstArg+items.From-1] = strconv.AppendInt(nil, int64(n), 10)
		}
		s.finishPiece(board, call, index, firstArg, firstStamp)
		rest = rest[n:]
	}
}

func (s *Splitter) finishPiece(board *SpreadBoard, call *Call, index, firstArg, firstStamp int) {
	s.args[firstArg+1] = board.Keys[index]
	if len(s.stamps) > firstStamp {
		s.args = append(s.args, slices.Clip(s.stamps[firstStamp:]))
	}
	s.pieces = append(s.pieces, PartCall{Part: index, Call: Call{Command: call.Command.spread.onPart, Args: slices.Clip(s.args[firstArg:])}})
}

// ClientCall returns the call that a piece from Split does for its client, with the board's name and
// only the piece's members. It returns false for any other call.
func (c *Call) ClientCall() (client Call, isPiece bool) {
	definition := c.Command.definition
	if definition.ClientCommand == "" {
		return Call{}, false
	}
	args := slices.Clone(c.Args)
	if definition.IsStamped {
		args = args[:len(args)-1]
	}
	args[1] = part.Visible(args[1])
	return Call{Command: commandByName[definition.ClientCommand], Args: args}, true
}

// errPartlyDone must not be retried blindly, unlike the error of the part that follows it.
const errPartlyDone = "UNKNOWN the write may have been done in only some of the board's parts: "

// MergeReplies adds the reply of a call to the request's output, given the replies of all of its pieces.
func (b *SpreadBoard) MergeReplies(request *Request, call *Call, pieces []PartCall, replies [][]byte) {
	isError := func(reply []byte) bool { return reply[0] == '-' }
	if i := slices.IndexFunc(replies, isError); i >= 0 {
		failure := replies[i]
		if call.MayWrite() && slices.ContainsFunc(replies, func(reply []byte) bool { return !isError(reply) || isUnknown(reply) != isUnknown(failure) }) {
			request.Out.Error(errPartlyDone + string(bytes.TrimSpace(failure[1:])))
		} else {
			request.Out.Raw(failure)
		}
		return
	}
	switch {
	case call.Command.Name == "zmscore":
		b.mergeScores(request, call, pieces, replies)
	case len(replies) > 1 && replies[0][0] == ':':
		sum := 0
		for _, reply := range replies {
			n, _ := strconv.Atoi(string(bytes.TrimSpace(reply[1:]))) // A part sends only valid numbers.
			sum += n
		}
		request.Out.Int(sum)
	default:
		request.AddReply(call, replies[0])
	}
}

func isUnknown(reply []byte) bool { return bytes.HasPrefix(reply, []byte("-UNKNOWN ")) }

func (b *SpreadBoard) mergeScores(request *Request, call *Call, pieces []PartCall, replies [][]byte) {
	rests := make([][]byte, len(replies))
	for i, reply := range replies {
		rests[i] = reply[lineBytes(reply):]
	}
	members := call.Args[2:]
	merged := append(strconv.AppendInt([]byte("*"), int64(len(members)), 10), "\r\n"...)
	for _, member := range members {
		i, _ := slices.BinarySearchFunc(pieces, part.Of(member, len(b.Keys)), func(piece PartCall, index int) int { return piece.Part - index })
		rest := rests[i]
		n := lineBytes(rest)
		if bytes.HasPrefix(rest, []byte("$")) && !bytes.HasPrefix(rest, []byte("$-")) { // RESP2 has the score on a line of its own.
			n += lineBytes(rest[n:])
		}
		merged, rests[i] = append(merged, rest[:n]...), rest[n:]
	}
	request.AddReply(call, merged)
}

// lineBytes is the length of a reply's first line, with its end.
func lineBytes(reply []byte) int { return bytes.IndexByte(reply, '\n') + 1 }
