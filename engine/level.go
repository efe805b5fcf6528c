package engine

import (
	"fmt"
	"slices"
)

// A feature level names a set of commands, options and stored formats. It is part of
// the replicated state: an entry or a snapshot of level n has format n, and the first
// entry of a level raises the data to it. Nothing above the data's level is logged, so
// every version that knows the level can replay the log.
//
// Level 2 adds CLOCK REWIND, logged season boundaries, and entries that come in parts.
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
		return fmt.Errorf("the %s has format %d; this version reads formats up to %d", what, format, NewestLevel)
	}
	return nil
}

// feature is a command, or one of its options, that came after the first level.
type feature struct {
	level    int
	keyword  string // in lower case; empty for the command itself
	firstArg int    // the first argument that can be the keyword
}

// since declares the level that a command needs.
func (c Command) since(level int) Command { return c.withOptionSince(level, "", 0) }

// withOptionSince declares the level that an option of a command needs.
func (c Command) withOptionSince(level int, keyword string, firstArg int) Command {
	c.features = append(slices.Clip(c.features), feature{level, keyword, firstArg})
	return c
}

// checkLevel refuses a call, or a transaction that holds one, if it needs a higher level.
func (c *Call) checkLevel(level int) error {
	if c.Transaction != nil {
		for i := range c.Transaction.Calls {
			if err := c.Transaction.Calls[i].checkLevel(level); err != nil {
				return err
			}
		}
	}
	for _, f := range c.Command.features {
		if f.level > level && f.isUsedBy(c.Args) {
			return errorf("ERR %s needs feature level %d, and the data is at level %d; the level rises once every node "+
				"runs a version that has it, without --hold-level", f.describe(c.Command), f.level, level)
		}
	}
	return nil
}

func (f feature) isUsedBy(args [][]byte) bool {
	return f.keyword == "" || slices.ContainsFunc(args[min(f.firstArg, len(args)):], func(arg []byte) bool { return is(arg, f.keyword) })
}

func (f feature) describe(command *Command) string {
	if f.keyword == "" {
		return "'" + command.Name + "'"
	}
	return "the option '" + f.keyword + "' of '" + command.Name + "'"
}
