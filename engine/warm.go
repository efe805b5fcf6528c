package engine

import (
	"bytes"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/number"
)

// warmLen is how many operations have their cache misses overlapped. What 32
// moves touch still fits the first-level cache of most processors.
const warmLen = 32

// warmCalls loads what the next calls will touch. Its guesses may be wrong,
// since an earlier call can change what a later one finds.
func (x *execution) warmCalls(db int, calls []Call) {
	if len(calls) > 1 {
		x.addHints(db, calls)
		x.warmer.Warm()
	}
}

// warmRequests is warmCalls for the first calls of as many requests as fit in one
// go, which it counts. Clients that send one write at a time so overlap their misses too.
func (x *execution) warmRequests(requests []*Request) (n int) {
	for calls := 0; n < len(requests); n++ {
		if calls += len(requests[n].Calls); n > 0 && calls > warmLen {
			break
		}
		x.addHints(requests[n].DB, requests[n].Calls)
	}
	x.warmer.Warm()
	return n
}

func (x *execution) addHints(db int, calls []Call) {
	var key keyspace.Key
	var b *board.Board
	for _, call := range calls[:min(len(calls), warmLen)] {
		hint := board.Hint{Intent: call.Command.intent}
		switch args := call.Args; hint.Intent {
		case board.Count, board.Look:
			if hint.Member = args[2]; len(args) > 3 {
				hint.Intent = board.Look
			}
		case board.Assign, board.Increment:
			member, score := len(args)-1, len(args)-2
			if call.Command.Name == submitName {
				member, score = 2, 3
			}
			hint.Member = args[member]
			hint.Score, _ = number.ParseScore(args[score])
		default:
			if call.Transaction != nil {
				x.addHints(db, call.Transaction.Calls)
			}
			continue
		}
		if b == nil || !bytes.Equal(key.Name(), call.Args[1]) {
			key = x.space.Find(db, call.Args[1])
			b = key.Board()
		}
		if hint.Tie = key.NextTie(); key.League().Keep == keyspace.KeepSum && call.Command.Name == submitName {
			hint.Intent = board.Increment
		}
		x.warmer.Add(b, hint)
	}
}

// warmMembers is called before each of a command's members is looked up.
func (x *execution) warmMembers(b *board.Board, members [][]byte, next int) {
	if next%warmLen != 0 || len(members) == 1 {
		return
	}
	for _, member := range members[next:min(len(members), next+warmLen)] {
		x.warmer.Add(b, board.Hint{Intent: board.Look, Entry: board.Entry{Member: member}})
	}
	x.warmer.Warm()
}
