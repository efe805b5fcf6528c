package command

import (
	"fmt"
	"slices"
	"strings"

	"rankd/engine/internal/board"
	"rankd/engine/internal/number"
)

// options are the pairs of keyword and value that end an LB command. The methods keep
// the first error in err, so that a handler checks for errors only once.
type options struct {
	pairs [][]byte
	err   error
}

// parseOptions accepts only the given keywords, which must be in lower case.
func parseOptions(args [][]byte, keywords ...string) options {
	o := options{pairs: args}
	for i := 0; i < len(args) && o.err == nil; i += 2 {
		switch known := slices.IndexFunc(keywords, func(keyword string) bool { return is(args[i], keyword) }); {
		case known < 0:
			o.err = Errorf("ERR unknown option '%.64s'", args[i])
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
		o.err = Errorf("ERR %s %s", strings.ToUpper(keyword), problem)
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

// choice returns the index of an option's value in choices. The first choice is the default.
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

// count parses a whole number. The name is used in the error, so an argument without a keyword can be parsed too.
func (o *options) count(name string, value []byte, least int) int {
	n, ok := number.ParseInt(value)
	if !ok || n < least || n > board.MaxLen {
		o.refuse(name, fmt.Sprintf("must be a whole number from %d to %d", least, board.MaxLen))
	}
	return n
}
