package acl

import (
	"slices"
	"strings"
)

// A selector is a set of rights. A call is allowed if one selector allows its command, and all of its keys and channels.
// The zero value allows nothing.
type selector struct {
	allKeys, allChannels bool
	keys                 []keyPattern
	channels             [][]byte

	// The next two fields are the rules about commands, as they are shown and stored. They name categories
	// rather than their members, so they also cover the commands that a later version adds.
	startsWithAll bool
	commandRules  []string
	// The next two fields are the result of those rules.
	commands  commandSet
	firstArgs []firstArg

	isSharded func() bool // is nil unless User.FollowSharding has set it
}

// A firstArg allows a command only with a certain first argument, as +select|0 does.
type firstArg struct {
	index int
	arg   string // in lower case
}

func (s *selector) clone() selector {
	c := *s
	c.keys, c.channels = slices.Clone(s.keys), slices.Clone(s.channels)
	c.commandRules, c.firstArgs = slices.Clone(s.commandRules), slices.Clone(s.firstArgs)
	return c
}

// apply takes a rule that is not empty.
func (s *selector) apply(rule string) error {
	switch keyword := lower(rule); keyword {
	case "allkeys", "~*", "resetkeys":
		s.allKeys, s.keys = keyword != "resetkeys", nil
	case "allchannels", "&*", "resetchannels":
		s.allChannels, s.channels = keyword != "resetchannels", nil
	case "allcommands", "+@all":
		s.startsWithAll, s.commandRules, s.commands, s.firstArgs = true, nil, everyCommand, nil
	case "nocommands", "-@all":
		s.startsWithAll, s.commandRules, s.commands, s.firstArgs = false, nil, commandSet{}, nil
	default:
		switch rule[0] {
		case '~', '%':
			return s.addKeyPattern(rule)
		case '&':
			return s.addChannelPattern(rule[1:])
		case '+', '-':
			return s.applyCommandRule(keyword)
		}
		return errSyntax
	}
	return nil
}

func (s *selector) addKeyPattern(rule string) error {
	if s.allKeys {
		return errAfterAllKeys
	}
	letters, text, _ := strings.Cut(rule, "~")
	access, ok := parseAccess(letters)
	if !ok || hasSeparator(text) {
		return errSyntax
	}
	if i := slices.IndexFunc(s.keys, func(p keyPattern) bool { return string(p.glob) == text }); i >= 0 {
		s.keys[i].access |= access
	} else {
		s.keys = append(s.keys, newKeyPattern(text, access))
	}
	return nil
}

// parseAccess reads what comes before the ~ of a key pattern.
func parseAccess(text string) (access Access, ok bool) {
	if text == "" {
		return ReadWrite, true
	}
	for _, letter := range lower(text[1:]) {
		switch letter {
		case 'r':
			access |= Read
		case 'w':
			access |= Write
		default:
			return 0, false
		}
	}
	return access, access != 0
}

func (s *selector) addChannelPattern(text string) error {
	switch {
	case s.allChannels:
		return errAfterAllChannels
	case hasSeparator(text):
		return errSyntax
	case !slices.ContainsFunc(s.channels, func(p []byte) bool { return string(p) == text }):
		s.channels = append(s.channels, []byte(text))
	}
	return nil
}

// applyCommandRule takes a rule in lower case.
func (s *selector) applyCommandRule(rule string) error {
	allows, name := rule[0] == '+', rule[1:]
	switch listed := catalog[name]; {
	case listed != nil:
		s.changeCommands(&listed.family, allows)
	case strings.HasPrefix(name, "@"):
		named, found := findCategory(name[1:])
		if !found {
			return errUnknownName
		}
		s.changeCommands(new(categoryMembers[named]), allows)
	case isModuleCommand(name) && !hasSeparator(name):
	case allows && strings.Contains(name, "|"):
		if err := s.allowFirstArg(name); err != nil {
			return err
		}
	default:
		return errUnknownName
	}
	s.record(rule)
	return nil
}

func (s *selector) changeCommands(changed *commandSet, allows bool) {
	s.commands.change(changed, allows)
	s.firstArgs = slices.DeleteFunc(s.firstArgs, func(f firstArg) bool { return changed.has(f.index) })
}

func (s *selector) allowFirstArg(text string) error {
	bar := strings.LastIndexByte(text, '|')
	name, arg := text[:bar], text[bar+1:]
	switch listed := catalog[name]; {
	case listed == nil:
		return errUnknownName
	case strings.Contains(name, "|"):
		return errNestedFirstArg
	case arg == "" || hasSeparator(arg):
		return errSyntax
	case listed.isContainer:
		return errUnknownName
	default:
		added := firstArg{listed.index, arg}
		s.firstArgs = append(slices.DeleteFunc(s.firstArgs, func(f firstArg) bool { return f == added }), added)
	}
	return nil
}

// record adds a rule about commands, and drops the earlier ones that it overrides by name.
func (s *selector) record(rule string) {
	name := rule[1:]
	s.commandRules = append(slices.DeleteFunc(s.commandRules, func(earlier string) bool {
		rest, hasName := strings.CutPrefix(earlier[1:], name)
		return hasName && (rest == "" || rest[0] == '|')
	}), rule)
}
