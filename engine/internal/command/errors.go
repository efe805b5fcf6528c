package command

import (
	"fmt"

	"rankd/engine/internal/leaderboard"
)

// Error is sent to the client as it is. Clients match on these texts, so they are
// the same as in Redis wherever Redis has the same error.
type Error string

func (e Error) Error() string { return string(e) }

// Errorf formats an Error.
func Errorf(format string, args ...any) error { return Error(fmt.Sprintf(format, args...)) }

const (
	errWrongType     Error = "WRONGTYPE Operation against a key holding the wrong kind of value"
	errNoDatabase    Error = "ERR DB index is out of range"
	errNotInteger    Error = "ERR value is not an integer or out of range"
	errNotFloat      Error = "ERR value is not a valid float"
	errSameObject    Error = "ERR source and destination objects are the same"
	errSyntax        Error = "ERR syntax error"
	errNotPositive   Error = "ERR value is out of range, must be positive"
	errNoSuchKey     Error = "ERR no such key"
	errOverflow      Error = "ERR increment or decrement would overflow"
	errNotFinite     Error = "ERR increment would produce NaN or Infinity"
	errInvalidCursor Error = "ERR invalid cursor"
	errSlowPattern   Error = "ERR the pattern takes too long to match; use a shorter one"
)

var errTooMany = leaderboard.ErrTooMany

// ArityError is the reply to a command with too few or too many arguments.
func ArityError(name string) error {
	return Errorf("ERR wrong number of arguments for '%s' command", name)
}
