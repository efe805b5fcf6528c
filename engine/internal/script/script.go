// Package script runs Lua scripts in a sandbox, as Redis's EVAL does.
package script

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
	"errors"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/resp"
)

// ErrMemory aborts a script that passed its memory budget.
var ErrMemory = errors.New("ERR script exceeded its memory budget and changed nothing")

// Program is a compiled script. It is immutable.
type Program struct {
	SHA                            string
	NoWrites, AllowOOM, HasShebang bool
}

// Compile's error is the reply to send.
func Compile(source []byte) (*Program, error) { return &Program{SHA: SHA(source)}, nil }

// SHA returns the lower-case hex SHA-1 of source.
func SHA(source []byte) string {
	sum := sha1.Sum(source)
	return hex.EncodeToString(sum[:])
}

// Host runs a script's commands.
type Host interface {
	Call(args [][]byte, resp3 bool, roomBytes int) (reply []byte, heldBytes int)
}

// Invocation is one run of a program.
type Invocation struct {
	Program     *Program
	Keys, Args  [][]byte
	Host        Host
	Out         *resp.Writer
	BudgetBytes int
}

// Runner runs programs one at a time.
type Runner struct{ _ *lua.LState }

// Run writes the script's reply to call.Out.
func (r *Runner) Run(ctx context.Context, call Invocation) (aborted bool, err error) {
	return false, errors.New("ERR scripts are not available")
}
