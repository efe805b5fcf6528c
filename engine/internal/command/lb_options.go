package command

import (
	"fmt"
	"slices"
	"strings"

	"rankd/engine/internal/board"
	"rankd/engine/internal/number"
)

// options are the keywords and values that end an LB command. The methods keep
// the first error in err, so that a handler checks for errors only once.
type options struct {
	args [][]byte
	err  error
}

// optionLen is the number of arguments of the first option, its keyword included. There may be fewer left.
func optionLen(args [][]byte) int {
	switch keyword := args[0]; {
	case is(keyword, "withdata"), is(keyword, "norank"), is(keyword, "sealed"), is(keyword, "unsealed"):
		return 1
	case is(keyword, "fields") && len(args) > 1:
		if n, ok := number.ParseInt(args[1]); ok && n >= 1 && n <= board.MaxFields {
			return 2 + 2*n
		}
	}
	return 2
}

func isWholeFieldsOption(args [][]byte) bool {
	n := optionLen(args)
	return n <= len(args) && (n > 2 || is(args[1], "none"))
}

// parseOptions accepts only the given keywords, which must be in lower case.
func parseOptions(args [][]byte, keywords ...string) options {
	o := options{args: args}
	for i := 0; i < len(args) && o.err == nil; i += optionLen(args[i:]) {
		switch known := slices.IndexFunc(keywords, func(keyword string) bool { return is(args[i], keyword) }); {
		case known < 0:
			o.err = Errorf("ERR unknown option '%.64s'", args[i])
		case keywords[known] == "fields" && !isWholeFieldsOption(args[i:]):
			o.refuse("fields", fieldsSyntax)
		case i+optionLen(args[i:]) > len(args):
			o.refuse(keywords[known], "needs a value")
		case (&options{args: args[:i]}).has(keywords[known]):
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

// values returns the arguments after a keyword that belong to it.
func (o *options) values(keyword string) (values [][]byte, found bool) {
	for rest := o.args; len(rest) > 0; {
		n := optionLen(rest)
		if n > len(rest) {
			break
		}
		if is(rest[0], keyword) {
			return rest[1:n], true
		}
		rest = rest[n:]
	}
	return nil, false
}

// find is for a keyword that has a value.
func (o *options) find(keyword string) (value []byte, found bool) {
	if values, found := o.values(keyword); found {
		return values[0], true
	}
	return nil, false
}

func (o *options) has(keyword string) bool {
	_, found := o.values(keyword)
	return found
}

// says reports whether an option is given with a certain word as its value.
func (o *options) says(keyword, word string) bool {
	value, _ := o.find(keyword)
	return is(value, word)
}

// choice returns the index of an option's value in choices.
func (o *options) choice(keyword string, choices []string, absent int) int {
	value, found := o.find(keyword)
	if !found {
		return absent
	}
	i := slices.IndexFunc(choices, func(choice string) bool { return is(value, choice) })
	if i < 0 {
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

// withLBOptionsSince declares the feature level of some options of an LB command. Unlike WithOptionSince,
// it does not take a value for a keyword: a log of an earlier level may hold a token such as "data".
func (d Definition) withLBOptionsSince(level, firstArg int, keywords ...string) Definition { //nolint:unparam // Each release brings its own level.
	for _, keyword := range keywords {
		d = d.withUseSince(level, "the option '"+keyword+"'", func(args [][]byte) bool {
			return (&options{args: args[min(firstArg, len(args)):]}).has(keyword)
		})
	}
	return d
}
