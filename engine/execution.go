package engine

import (
	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/resp"
)

// execution is what a handler works with.
type execution struct {
	space *keyspace.Keyspace
	db    int
	out   *resp.Writer

	warmer board.Warmer
	scores [warmLen]float64 // saves most ZADDs an allocation
}

// run answers calls until the output reaches stopBytes, and returns how many.
func (x *execution) run(space *keyspace.Keyspace, request *Request, stopBytes int) (answered int) {
	x.space, x.db, x.out = space, request.DB, request.Out
	for ; answered < len(request.Calls) && len(x.out.Buffer) < stopBytes; answered++ {
		if answered%warmLen == 0 {
			x.warmCalls(request.Calls[answered:])
		}
		x.call(request.Calls[answered])
	}
	request.DB = x.db
	x.space, x.out = nil, nil
	return answered
}

func (x *execution) call(call Call) {
	start := len(x.out.Buffer)
	err := call.Command.handler(x, call.Args)
	if x.out.Overflowed() {
		err = errReplyTooLarge
		if call.Command.Flags&Write != 0 {
			err = errWriteReplyTooLarge
		}
	}
	if err != nil {
		x.out.Rewind(start)
		x.out.Error(err.Error())
	}
}

func (x *execution) find(name []byte) keyspace.Key { return x.space.Find(x.db, name) }

// findKind looks up a key that must be missing or of one kind.
func (x *execution) findKind(name []byte, kind keyspace.Kind) (keyspace.Key, error) {
	key := x.find(name)
	if key.Exists() && key.Kind() != kind {
		return key, errWrongType
	}
	return key, nil
}

func (x *execution) findSortedSet(name []byte) (keyspace.Key, error) {
	return x.findKind(name, keyspace.SortedSet)
}

// readBoard returns a sorted set for reading. That of a missing key is empty.
func (x *execution) readBoard(name []byte) (*board.Board, error) {
	key, err := x.findSortedSet(name)
	return key.Board(), err
}
