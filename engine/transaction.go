package engine

import "rankd/engine/internal/command"

// Transaction is the calls between MULTI and EXEC.
type Transaction struct {
	Calls []Call
	// Gaps lists the offsets in the output where the replies of the Gap calls belong. It
	// stays empty unless the transaction ran.
	Gaps []int

	watches Watches
	flags   command.Flags
}

var execArgs = [][]byte{[]byte("exec")}

// Exec makes one call out of many. They run together, unless a watched key has changed.
func Exec(calls []Call, watches Watches) Call {
	// A transaction has every flag of its calls, but it is Fast only if all of them are.
	flags, fast := command.ReadOnly, command.Fast
	for _, call := range calls {
		flags |= call.Command.definition.Flags
		fast &= call.Command.definition.Flags
	}
	flags = flags&^command.Fast | fast
	if flags&command.Publishes != 0 {
		flags |= command.Write
	}
	return Call{Command: execCommand, Args: execArgs, Transaction: &Transaction{Calls: calls, watches: watches, flags: flags}}
}

// Gap makes a placeholder in a transaction for a command that the server runs itself. The
// server inserts that command's reply afterwards.
func Gap() Call { return Call{Command: gapCommand} }

func (x *executor) runTransaction(t *Transaction) {
	ctx := &x.ctx
	t.Gaps = t.Gaps[:0]
	x.catchUpWatched(&t.watches)
	if t.watches.anyChanged(ctx) {
		ctx.Out.NullArray()
		return
	}
	ctx.Out.Array(len(t.Calls))
	for i := range t.Calls {
		if i%command.PrefetchLen == 0 && i > 0 {
			x.prefetch(ctx.DB, t.Calls[i:])
		}
		if t.Calls[i].Command == gapCommand {
			t.Gaps = append(t.Gaps, len(ctx.Out.Buffer))
		} else {
			_ = x.call(&t.Calls[i]) // An error is one of the replies, and does not stop the transaction.
		}
	}
}
