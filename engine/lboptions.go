package engine

import (
	"fmt"
	"slices"
	"strings"

	"rankd/engine/internal/board"
	"rankd/engine/internal/number"
)

// options are the pairs of keyword and value that end an LB command. The first
// fault is kept in err, and names its option.
type options struct {
	pairs [][]byte
	err   error
}

// parseOptions takes the keywords that are allowed, in lower case.
func parseOptions(args [][]byte, keywords ...string) options {
	o := options{pairs: args}
	for i := 0; i < len(args) && o.err == nil; i += 2 {
		switch known := slices.IndexFunc(keywords, func(keyword string) bool { return is(args[i], keyword) }); {
		case known < 0:
			o.err = errorf("ERR unknown option '%.64s'", args[i])
		case i+1 == len(args):
			o.refuse(keywords[known], "needs a value")
		case (&options{pairs: args[:i]}).has(keywords[known]):
			o.refuse(keywords[known], "is given twice")
		}
	}
	return o
}

func (o *options) refuse(keyword, problem string) {
	if o.err == nil {
		o.err = errorf("ERR %s %s", strings.ToUpper(keyword), problem)
	}
}

func (o *options) find(keyword string) (value []byte, found bool) {
	for i := 0; i+1 < len(o.pairs); i += 2 {
		if is(o.pairs[i], keyword) {
			return o.pairs[i+1], true
		}
	}
	return nil, false
}

func (o *options) has(keyword string) bool {
	_, found := o.find(keyword)
	return found
}

// choice returns a place in choices, of which the first is the default.
func (o *options) choice(keyword string, choices []string) int {
	value, found := o.find(keyword)
	i := slices.IndexFunc(choices, func(choice string) bool { return is(value, choice) })
	if found && i < 0 {
		o.refuse(keyword, "must be one of "+strings.ToUpper(strings.Join(choices, ", ")))
	}
	return max(i, 0)
}

func (o *options) number(keyword string, least, absent int) int {
	value, found := o.find(keyword)
	if !found {
		return absent
	}
	return o.count(keyword, value, least)
}

// count also reads an argument that has no keyword, under a name for its error.
func (o *options) count(name string, value []byte, least int) int {
	n, ok := number.ParseInt(value)
	if !ok || n < least || n > board.MaxLen {
		o.refuse(name, fmt.Sprintf("must be a whole number from %d to %d", least, board.MaxLen))
	}
	return n
}
