package engine

import "rankd/engine/internal/keyspace"

// Transaction is the calls between MULTI and EXEC.
type Transaction struct {
	Calls []Call
	// Gaps says where in the output the replies of the Gap calls belong. It stays
	// empty unless the transaction ran.
	Gaps []int

	watches Watches
	flags   Flags
}

var (
	execCommand = &Command{Spec: Spec{Name: "exec", Arity: 1}, Index: -1}
	execArgs    = [][]byte{[]byte("exec")}
	gapCommand  = &Command{Spec: Spec{Flags: Fast}, Index: -1}
)

func init() { execCommand.handler = exec }

// Exec makes one call of many, which run together unless a watched key has changed.
func Exec(calls []Call, watches Watches) Call {
	t := &Transaction{Calls: calls, watches: watches, flags: ReadOnly}
	fast := Fast
	for _, call := range calls {
		t.flags, fast = t.flags|call.Command.Flags, fast&call.Command.Flags
	}
	if t.flags = t.flags&^Fast | fast; t.flags&publishes != 0 {
		t.flags |= Write
	}
	return Call{Command: execCommand, Args: execArgs, Transaction: t}
}

// Gap makes a call, for a transaction, whose reply the server fills in afterwards.
func Gap() Call { return Call{Command: gapCommand} }

func exec(x *execution, _ [][]byte) error {
	t := x.current.Transaction
	t.Gaps = t.Gaps[:0]
	for name, w := range t.watches.keys {
		if key := x.findIn(name.db, []byte(name.name)); key.ChangedSince(w) {
			x.out.NullArray()
			return nil
		}
	}
	x.out.Array(len(t.Calls))
	for i := range t.Calls {
		if i%warmLen == 0 && i > 0 {
			x.warmCalls(x.db, t.Calls[i:])
		}
		if t.Calls[i].Command == gapCommand {
			t.Gaps = append(t.Gaps, len(x.out.Buffer))
		} else {
			_ = x.call(&t.Calls[i]) // An error is one of the replies, and stops nothing.
		}
	}
	return nil
}

// maxWatchBytes bounds the keys that one client watches.
const maxWatchBytes = 128 << 20

// Watches is the keys that a client watches. The zero value is none.
type Watches struct {
	keys      map[watchedKey]keyspace.Watch
	sizeBytes int
}

type watchedKey struct {
	db   int
	name string
}

// Len is the number of keys.
func (w *Watches) Len() int { return len(w.keys) }

const watchOverheadBytes = 64

func (w *Watches) add(db int, name []byte, state keyspace.Watch) {
	if w.keys == nil {
		w.keys = map[watchedKey]keyspace.Watch{}
	}
	key := watchedKey{db, string(name)}
	if _, watched := w.keys[key]; !watched {
		w.keys[key] = state
		w.sizeBytes += len(name) + watchOverheadBytes
	}
}

func watch(x *execution, args [][]byte) error {
	watches := &x.request.Watches
	sizeBytes := watches.sizeBytes
	for _, name := range args[1:] {
		x.findIn(x.db, name)
		sizeBytes += len(name) + watchOverheadBytes
	}
	if sizeBytes > maxWatchBytes {
		return errorf("ERR the watched keys would take more than %d bytes", maxWatchBytes)
	}
	for _, name := range args[1:] {
		if key := x.space.Find(x.db, name); !x.behind {
			watches.add(x.db, name, key.Watch())
		}
	}
	x.out.OK()
	return nil
}
