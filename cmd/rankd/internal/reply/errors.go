package reply

import (
	"bytes"
	"errors"
	"fmt"

	"rankd/engine"
	"rankd/raftfsm"
)

// Error is sent to the client as it is. It uses Redis's wording where Redis has the same error.
type Error string

func (e Error) Error() string { return string(e) }

// Errorf formats an Error.
func Errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

// Many commands share these errors.
const (
	ErrSyntax     Error = "ERR syntax error"
	ErrNotInteger Error = "ERR value is not an integer or out of range"
)

// MaxQuotedBytes bounds how much of a client's input an error repeats.
const MaxQuotedBytes = 128

// Truncate shortens an argument so that an error can quote it.
func Truncate(arg []byte) []byte { return arg[:min(len(arg), MaxQuotedBytes)] }

// SubcommandArgsError is the reply to a subcommand with too many arguments.
func SubcommandArgsError(args [][]byte) error {
	return Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", args[1], bytes.ToUpper(args[0]))
}

// SaveError is the reply to a command whose snapshot has failed.
func SaveError(err error) error {
	switch {
	case errors.Is(err, raftfsm.ErrSaving):
		return Error("ERR Background save already in progress")
	case errors.Is(err, raftfsm.ErrLoading):
		return Error(engine.Loading)
	case errors.Is(err, raftfsm.ErrNotPurged):
		return Errorf("ERR %v", err)
	}
	return Errorf("ERR the snapshot failed: %v", err)
}
