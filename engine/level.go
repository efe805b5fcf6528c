package engine

import (
	"fmt"
)

// A feature level names a set of commands, options and stored formats. It is part of
// the replicated state: an entry or a snapshot of level n has format n, and the first
// entry of a level raises the data to it. Nothing above the data's level is logged, so
// every version that knows the level can replay the log.
//
// Level 2 adds CLOCK REWIND, logged season boundaries, entries that come in parts, the
// precomputation of long writes, deferred work, the change feed, and the LB commands and rules that declare it.
const (
	FirstLevel  = 1
	NewestLevel = 2
)

// Level is the feature level of the data. It never goes down.
func (e *Engine) Level() int { return int(e.level.Load()) }

func (e *Engine) raiseLevel(level int) {
	if level > e.Level() {
		e.level.Store(int64(level))
	}
}

func checkFormat(what string, format int) error {
	if format < FirstLevel || format > NewestLevel {
		return unsupportedFormat{fmt.Errorf("the %s has format %d; this version reads formats up to %d", what, format, NewestLevel)}
	}
	return nil
}
