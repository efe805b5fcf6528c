// Package syntax turns the usage line of a command into the tree of arguments
// that COMMAND DOCS sends, and from which redis-cli makes its hints.
//
// Words in capitals are keywords, brackets hold what is optional, and "..."
// repeats the rest of its bracket. A bar chooses between words, or with spaces
// around it between sequences of words.
package syntax

import (
	"slices"
	"strings"
)

// Argument is one node of the tree.
type Argument struct {
	Name, Type, Token  string
	Optional, Multiple bool
	Children           []Argument
}

// Parse reads a usage line.
func Parse(usage string) []Argument {
	p := parser{words: strings.Fields(strings.NewReplacer("[", "[ ", "]", " ]").Replace(usage))}
	return p.sequence()
}

type parser struct{ words []string }

func (p *parser) take(word string) bool {
	found := len(p.words) > 0 && p.words[0] == word
	if found {
		p.words = p.words[1:]
	}
	return found
}

func (p *parser) sequence() (arguments []Argument) {
	for len(p.words) > 0 && !slices.Contains([]string{"]", "|", "..."}, p.words[0]) {
		if p.take("[") {
			arguments = p.appendBracket(arguments)
		} else {
			arguments, p.words = append(arguments, word(p.words[0])), p.words[1:]
		}
	}
	return arguments
}

func (p *parser) appendBracket(arguments []Argument) []Argument {
	inner := p.sequence()
	choices := []Argument{group("block", inner)}
	for p.take("|") {
		choices = append(choices, group("block", p.sequence()))
	}
	argument := group("oneof", choices)
	argument.Multiple = p.take("...") || argument.Multiple
	p.take("]")
	// "a b [a b ...]" is one required pair that repeats.
	sameName := func(a, b Argument) bool { return a.Name == b.Name }
	if before := len(arguments) - len(inner); argument.Multiple && before >= 0 && slices.EqualFunc(arguments[before:], inner, sameName) {
		return append(arguments[:before], argument)
	}
	argument.Optional = true
	return append(arguments, argument)
}

func group(kind string, children []Argument) Argument {
	if len(children) == 1 {
		return children[0]
	}
	return Argument{Name: children[0].Name + "-" + kind, Type: kind, Children: children}
}

func word(text string) Argument {
	var choices []Argument
	for name := range strings.SplitSeq(text, "|") {
		switch lower := strings.ToLower(name); {
		case name != lower:
			choices = append(choices, Argument{Name: lower, Type: "pure-token", Token: name})
		case slices.Contains([]string{"key", "newkey", "source", "destination"}, name):
			choices = append(choices, Argument{Name: name, Type: "key"})
		default:
			choices = append(choices, Argument{Name: name, Type: "string"})
		}
	}
	return group("oneof", choices)
}
