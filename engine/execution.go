package engine

import (
	"math/rand/v2"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/resp"
)

// execution is what a handler works with.
type execution struct {
	engine *Engine
	space  *keyspace.Keyspace
	now    int // the log's time, or for a read the clock if that is later
	// leaderTime is the time in the entry itself, which may be behind the log's.
	leaderTime int
	level      int // the feature level of the entry, or for a read that of the data
	// dice are seeded by the entry, so that replay throws the same.
	dice      rand.PCG
	rehearsal *rehearsal // set during a trial

	request   *Request
	db        int
	out       *resp.Writer
	current   *Call
	depth     int // counts the calls under way
	ranScript bool
	behind    bool // a read has met a key that the log has yet to expire, or a season that it has yet to end

	scratch      reservation // for the calls under way
	hits, misses int
	lua          luaHost
	finder       keyspace.Finder
	warmer       board.Warmer
	scores       [warmLen]float64 // saves most ZADDs an allocation
}

// startEntry comes after the keyspace has started an entry or a trial.
func (x *execution) startEntry(space *keyspace.Keyspace, batch *Batch) {
	x.space, x.now, x.leaderTime, x.level = space, space.Time(), batch.Time, batch.level()
	x.dice.Seed(uint64(space.Time()), uint64(space.Entries()))
}

// run answers calls until the output reaches stopBytes, and returns how many.
// It leaves warming the first of them to its caller.
func (x *execution) run(request *Request, stopBytes int) (answered int) {
	x.request, x.db, x.out, x.ranScript = request, request.DB, request.Out, false
	if x.isHeard() {
		request.Caller.Starting()
	}
	for ; answered < len(request.Calls) && len(x.out.Buffer) < stopBytes && !x.rehearsal.isLongEnough(); answered++ {
		if answered > 0 && answered%warmLen == 0 {
			x.warmCalls(x.db, request.Calls[answered:])
		}
		start, db := len(x.out.Buffer), x.db
		if _ = x.call(&request.Calls[answered]); x.behind {
			x.out.Rewind(start)
			x.db, x.behind = db, false
			break
		}
		// A script can take seconds, so a reader lets writers in after each.
		if x.ranScript && x != &x.engine.writer {
			stopBytes = 0
		}
	}
	if x.hits+x.misses > 0 {
		x.engine.hits.Add(int64(x.hits))
		x.engine.misses.Add(int64(x.misses))
	}
	request.DB = x.db
	x.finder.Forget()
	x.request, x.out, x.hits, x.misses = nil, nil, 0, 0
	return answered
}

func (x *execution) isHeard() bool { return x.request.Caller != nil && !x.request.isEffects }

// call runs a call and tells those who have to know. An error is also in the reply.
func (x *execution) call(call *Call) (err error) {
	if x.rehearsal != nil {
		err = x.rehearse(call)
	} else {
		err = x.answer(call)
	}
	if x.isHeard() && !x.behind && call.Command != replyCommand {
		x.request.Caller.Ran(call, err, x.depth > 0)
	}
	return err
}

func (x *execution) answer(call *Call) error {
	start, outer, reserved := len(x.out.Buffer), x.current, x.scratch.sizeBytes
	x.current = call
	x.depth++
	var err error
	if call.Command.features != nil {
		err = call.checkLevel(x.level)
	}
	if err == nil {
		err = call.Command.handler(x, call.Args)
	}
	x.current = outer
	x.depth--
	if x.scratch.sizeBytes > reserved {
		x.scratch.shrink(x.scratch.sizeBytes - reserved)
	}
	if x.out.Overflowed() && err == nil {
		err = overflowError(x.out, call.flags()&(Write|rehearsed) != 0)
	}
	if err != nil {
		x.out.Rewind(start)
		x.out.Error(err.Error())
	}
	return err
}

func (x *execution) find(name []byte) keyspace.Key { return *x.peek(name) }

func (x *execution) findIn(db int, name []byte) keyspace.Key { return *x.peekIn(db, name) }

// peek is find without the copy. The next lookup overwrites its result.
func (x *execution) peek(name []byte) *keyspace.Key {
	key := x.peekIn(x.db, name)
	switch {
	case x.current.Command.Flags&ReadOnly == 0:
	case key.Exists():
		x.hits++
	default:
		x.misses++
	}
	return key
}

func (x *execution) peekIn(db int, name []byte) *keyspace.Key {
	key := x.finder.Find(x.space, db, name)
	if deadline := key.Deadline(); deadline != 0 && deadline < x.now || x.space.ResetsBy(db, x.now) {
		x.behind = true
	}
	return key
}

// needAllKeys comes before a read whose answer depends on every key of the database.
func (x *execution) needAllKeys() { x.behind = x.behind || x.space.ExpiresBefore(x.db, x.now) }

// findKind looks up a key that must be missing or of one kind.
func (x *execution) findKind(name []byte, kind keyspace.Kind) (keyspace.Key, error) {
	key := x.peek(name)
	return *key, checkKind(key, kind)
}

func checkKind(key *keyspace.Key, kind keyspace.Kind) error {
	if key.Exists() && key.Kind() != kind {
		return errWrongType
	}
	return nil
}

func (x *execution) findSortedSet(name []byte) (keyspace.Key, error) {
	return x.findKind(name, keyspace.SortedSet)
}

// findRanged is findSortedSet for a kind of range.
func (x *execution) findRanged(name []byte, by rangeKind) (keyspace.Key, error) {
	key, err := x.findSortedSet(name)
	if by == byLex && key.IsTied() {
		return key, replyError("ERR lexical ranges need TIES MEMBER: this board orders equal scores by arrival")
	}
	return key, err
}

// readBoard returns a sorted set for reading. That of a missing key is empty.
func (x *execution) readBoard(name []byte) (*board.Board, error) {
	key := x.peek(name)
	return key.Board(), checkKind(key, keyspace.SortedSet)
}

// replyFound sends a string, or null if there is none.
func (x *execution) replyFound(data []byte, found bool) {
	if found {
		x.out.Bulk(data)
	} else {
		x.out.Null()
	}
}
