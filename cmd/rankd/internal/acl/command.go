package acl

import (
	"slices"
	"strings"

	"rankd/engine"
)

// Command is what a check needs to know about a command or a subcommand.
type Command struct {
	name                string
	index               int // is its bit in a commandSet
	categories          category
	keys                engine.Keys
	firstKey, otherKeys Access
	channels            channelUse
	reach               reach
	isAlwaysAllowed     bool
}

// A channelUse says which arguments of a command are channels. Leaving a channel needs no right.
type channelUse uint8

const (
	noChannels channelUse = iota
	publishes
	subscribes
	subscribesToPatterns
)

var channelUses = map[string]channelUse{
	"publish": publishes, "spublish": publishes, "subscribe": subscribes, "ssubscribe": subscribes, "psubscribe": subscribesToPatterns,
}

// A user must be able to sign in as another, and to leave.
var alwaysAllowed = []string{"auth", "hello", "quit", "reset"}

// unlistedIndex is shared by the commands that have no row. Only a user who lacks no command may run them.
const unlistedIndex = 0

// Describe finds the rights that a command needs. The caller keeps the result for all calls of the command.
func Describe(spec engine.Spec) *Command {
	c := Command{name: spec.Name, index: unlistedIndex, categories: catOperator | catSlow, firstKey: ReadWrite, otherKeys: ReadWrite}
	if listed := catalog[spec.Name]; listed != nil {
		c = listed.Command
	}
	c.keys = spec.Keys
	return &c
}

// IsListed reports whether the command has a row in this package's tables, as every command should.
func (c *Command) IsListed() bool { return c.index != unlistedIndex }

// A commandSet has a bit for each command of the catalog.
type commandSet [12]uint64

func (s *commandSet) has(index int) bool { return s[index/64]&(1<<(index%64)) != 0 }
func (s *commandSet) add(index int)      { s[index/64] |= 1 << (index % 64) }

// change adds or removes the commands of another set.
func (s *commandSet) change(other *commandSet, adds bool) {
	for i, word := range other {
		if adds {
			s[i] |= word
		} else {
			s[i] &^= word
		}
	}
}

// An entry is a name that a rule may use.
type entry struct {
	Command
	family      commandSet // has the command and its subcommands
	isContainer bool
}

var catalog, categoryMembers, everyCommand = indexCommands()

func indexCommands() (byName map[string]*entry, byCategory map[category]commandSet, all commandSet) {
	byName, byCategory = map[string]*entry{}, map[category]commandSet{}
	for _, r := range slices.Concat(redisRows, ownRows, []row{{names: absentCommands}}) {
		for name := range strings.FieldsSeq(r.names) {
			byName[name] = &entry{Command: Command{
				name: name, index: len(byName) + 1, categories: r.categories, firstKey: r.firstKey, otherKeys: r.otherKeys,
				channels: channelUses[name], reach: reaches[name], isAlwaysAllowed: slices.Contains(alwaysAllowed, name),
			}}
		}
	}
	for name, e := range byName {
		all.add(e.index)
		e.family.add(e.index)
		if parentName, _, isSubcommand := strings.Cut(name, "|"); isSubcommand {
			parent := byName[parentName]
			parent.isContainer = true
			parent.family.add(e.index)
		}
		for i := range categoryNames {
			if one := category(1) << i; e.categories&one != 0 {
				members := byCategory[one]
				members.add(e.index)
				byCategory[one] = members
			}
		}
	}
	return byName, byCategory, all
}

func isModuleCommand(name string) bool {
	return slices.ContainsFunc(modulePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
