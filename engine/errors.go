package engine

import (
	"fmt"

	"rankd/engine/resp"
)

// replyError is sent to the client as it is. Clients match on these texts, so
// they are Redis's wherever Redis has the same error.
type replyError string

func (e replyError) Error() string { return string(e) }

func errorf(format string, args ...any) error { return replyError(fmt.Sprintf(format, args...)) }

const (
	errSyntax      replyError = "ERR syntax error"
	errWrongType   replyError = "WRONGTYPE Operation against a key holding the wrong kind of value"
	errNotInteger  replyError = "ERR value is not an integer or out of range"
	errNotFloat    replyError = "ERR value is not a valid float"
	errNotPositive replyError = "ERR value is out of range, must be positive"
	errNoSuchKey   replyError = "ERR no such key"
	errSameObject  replyError = "ERR source and destination objects are the same"
	errOverflow    replyError = "ERR increment or decrement would overflow"
	errNotFinite   replyError = "ERR increment would produce NaN or Infinity"
	errScoreNaN    replyError = "ERR resulting score is not a number (NaN)"
	errSlowPattern replyError = "ERR the pattern takes too long to match; use a shorter one"
	errTooMany     replyError = "ERR the key would hold more than 2147483647 members"

	errReplyTooLarge      replyError = "ERR the reply is larger than client-output-limit allows; ask for it in pages"
	errWriteReplyTooLarge replyError = "ERR the command was applied, but its reply is larger than client-output-limit allows"
	errNoMemoryForReply   replyError = "OOM the reply needs more memory than 'maxmemory' leaves for clients; ask for it in pages"
	// This one must not start with OOM, which tells a client that nothing was done.
	errNoMemoryForWriteReply replyError = "ERR the command was applied, but its reply needs more memory than 'maxmemory' leaves for clients"
)

// overflowError takes the place of a reply that the writer had no room for.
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

// Loading is the reply while the data is being loaded. Clients retry on it.
const Loading = "LOADING rankd is loading the dataset in memory"

// ArityError is the reply to a command with too few or too many arguments.
func ArityError(name string) error {
	return errorf("ERR wrong number of arguments for '%s' command", name)
}
