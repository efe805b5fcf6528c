package rows

import (
	"errors"
	"fmt"
)

// ErrNoRows means that a file holds nothing to load.
var ErrNoRows = errors.New("it holds no rows")

var (
	errLongRow     = fmt.Errorf("the row is longer than %d bytes", maxRowBytes)
	errEmptyMember = errors.New("the member is empty")
)

// badRowError is a fault of one row, after which the next row can be read.
type badRowError struct{ error }

// doubtError is a question that a flag answers. The row may be a good one, so it is never skipped.
type doubtError struct{ error }

func doubtf(format string, args ...any) error { return doubtError{fmt.Errorf(format, args...)} }

// badRow marks the error of a row as one that can be skipped, unless it is a doubt.
func badRow(err error) error {
	if isDoubt(err) {
		return err
	}
	return badRowError{err}
}

func isDoubt(err error) bool {
	_, found := errors.AsType[doubtError](err)
	return found
}

func isBadRow(err error) bool {
	_, isBad := errors.AsType[badRowError](err)
	return isBad
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }
