package server

import (
	"fmt"

	"rankd/cmd/rankd/internal/reply"
)

const (
	errReplyTooLarge      reply.Error = "ERR the reply is larger than client-output-limit allows"
	errNoMemoryForCommand reply.Error = "OOM the command needs more memory than 'maxmemory' leaves for clients"
	errNoMemoryForQueue   reply.Error = "OOM the transaction needs more memory than 'maxmemory' leaves for clients"
	errNoMemoryForReply   reply.Error = "OOM the reply needs more memory than 'maxmemory' leaves for clients"
)

func errUnknownCommand(args [][]byte) error {
	if len(args) == 1 {
		return reply.Errorf("ERR unknown command '%s'", reply.Truncate(args[0]))
	}
	var quoted []byte
	for _, arg := range args[1:] {
		if left := reply.MaxQuotedBytes - len(quoted); left > 0 {
			quoted = fmt.Appendf(quoted, "'%s' ", arg[:min(len(arg), left)])
		}
	}
	return reply.Errorf("ERR unknown command '%s', with args beginning with: %s", reply.Truncate(args[0]), quoted)
}
