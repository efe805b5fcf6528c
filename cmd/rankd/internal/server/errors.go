package server

import (
	"bytes"
	"fmt"

	"rankd/engine"
)

// replyError is sent to the client as it is, in Redis's words where it has any.
type replyError string

func (e replyError) Error() string { return string(e) }

func errorf(format string, args ...any) error { return replyError(fmt.Sprintf(format, args...)) }

const (
	errSyntax     replyError = "ERR syntax error"
	errNotInteger replyError = "ERR value is not an integer or out of range"
	errLoading    replyError = engine.Loading

	errReplyTooLarge replyError = "ERR the reply is larger than client-output-limit allows"
)

// clipped bounds what an error repeats of a client's words.
func clipped(arg []byte) []byte { return arg[:min(len(arg), maxQuotedBytes)] }

const maxQuotedBytes = 128

func errUnknownCommand(args [][]byte) error {
	if len(args) == 1 {
		return errorf("ERR unknown command '%s'", clipped(args[0]))
	}
	var quoted []byte
	for _, arg := range args[1:] {
		if room := maxQuotedBytes - len(quoted); room > 0 {
			quoted = fmt.Appendf(quoted, "'%s' ", arg[:min(len(arg), room)])
		}
	}
	return errorf("ERR unknown command '%s', with args beginning with: %s", clipped(args[0]), quoted)
}

func errSubcommandArgs(args [][]byte) error {
	return errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", args[1], bytes.ToUpper(args[0]))
}
