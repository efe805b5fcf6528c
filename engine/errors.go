package engine

import (
	"rankd/engine/internal/command"
	"rankd/engine/resp"
)

// Loading is the reply while the data is being loaded. Clients retry when they get it.
const Loading = "LOADING rankd is loading the dataset in memory"

const (
	errNoMemory     command.Error = "OOM command not allowed: it needs more memory than 'maxmemory' leaves."
	errScriptMemory command.Error = "OOM Script exceeded the memory that 'maxmemory' leaves and changed nothing"

	errReplyTooLarge      command.Error = "ERR the reply is larger than client-output-limit allows; ask for it in pages"
	errWriteReplyTooLarge command.Error = "ERR the command was applied, but its reply is larger than client-output-limit allows"
	errNoMemoryForReply   command.Error = "OOM the reply needs more memory than 'maxmemory' leaves for clients; ask for it in pages"
	// This error must not start with OOM, because OOM tells a client that nothing was done.
	errNoMemoryForWriteReply command.Error = "ERR the command was applied, but its reply needs more memory than 'maxmemory' leaves for clients"
)

// ArityError is the reply to a command with too few or too many arguments.
func ArityError(name string) error { return command.ArityError(name) }

// overflowError returns the error that replaces a reply for which the writer had no room.
func overflowError(out *resp.Writer, wasApplied bool) error {
	switch {
	case out.OverQuota() && wasApplied:
		return errNoMemoryForWriteReply
	case out.OverQuota():
		return errNoMemoryForReply
	case wasApplied:
		return errWriteReplyTooLarge
	}
	return errReplyTooLarge
}
