package engine

import (
	"slices"
	"strings"

	"rankd/engine/internal/command"
)

// SpreadKind says how a call is answered if it names a spread board.
type SpreadKind uint8

// These are the kinds.
const (
	AtHead      SpreadKind = iota // the head's group runs the call or refuses it, as it would for any key
	ForMembers                    // a Splitter makes calls on the parts of its members
	ForAllParts                   // it is a read that needs every part
	ForDriver                     // it changes the board as a whole
)

// spreadRule says what a listed command does with a spread board.
type spreadRule struct {
	kind SpreadKind
	// runs says that the head can answer the call, and is not changed by it. Any other call of the kind AtHead is refused.
	runs bool
	// onPart is the command that does the call on a part, for the kind ForMembers.
	onPart *Command
	// mayAskForParts is set for the commands that spread a board.
	mayAskForParts bool
}

var memberCommands = registerMemberCommands()

func registerMemberCommands() map[string]*Command {
	byClientCommand := map[string]*Command{}
	for _, definition := range command.MemberCommands() {
		byClientCommand[definition.ClientCommand] = register(definition)
	}
	return byClientCommand
}

// spreadRuleOf refuses a command that it does not know, because that might take the empty head for the board.
func spreadRuleOf(d *command.Definition) spreadRule {
	if onPart := memberCommands[d.Name]; onPart != nil {
		return spreadRule{kind: ForMembers, onPart: onPart, runs: d.Name == "lb.stage"}
	}
	switch d.Name {
	case "zcard", "zcount", "zrank", "zrevrank", "zrange", "zrevrange", "zrangebyscore", "zrevrangebyscore", "zscan", "zrandmember",
		"lb.rank", "lb.top", "lb.page", "lb.around", "lb.among", "lb.cutoff", "lb.info", "lb.dump", "memory|usage":
		return spreadRule{kind: ForAllParts}
	case "lb.create", "lb.alter":
		return spreadRule{kind: ForDriver, mayAskForParts: true}
	case "del", "unlink", "expire", "pexpire", "expireat", "pexpireat", "persist", "lb.rotate", "lb.load", "lb.restore":
		return spreadRule{kind: ForDriver}
	case "type", "exists", "touch", "object|encoding", "ttl", "pttl", "expiretime", "pexpiretime",
		"setnx", "getset", "getdel", "getex", "append", "setrange", "incr", "decr", "incrby", "decrby", "incrbyfloat", "increx":
		return spreadRule{runs: true}
	}
	// These find a key of the wrong type. The writes of strings that are not named above replace a key of any type.
	isOfOtherType := slices.Contains([]string{"hash", "list", "set", "stream"}, d.Group) || d.Group == "string" && d.Flags&command.Write == 0
	return spreadRule{runs: isOfOtherType}
}

// SpreadKind says how the call is answered if it names a spread board.
func (c *Call) SpreadKind() SpreadKind {
	switch name := c.Command.Name; {
	case name == "zrange" && command.HasKeyword(c.Args[4:], "bylex"), name == "lb.stage" && !command.HasKeyword(c.Args[2:3], "more"):
		return AtHead
	default:
		return c.Command.spread.kind
	}
}

// AsksForParts reports whether the call is an LB.CREATE or LB.ALTER with PARTS or PARTSOF.
func (c *Call) AsksForParts() bool {
	return c.Command.spread.mayAskForParts && command.AsksForParts(c.Args)
}

const (
	errSpreadInTransaction command.Error = "SPREAD a spread board cannot be used in MULTI or in a script, because its parts are in several groups"
	errPartsInTransaction  command.Error = "SPREAD a board cannot be spread in MULTI or in a script, because that takes several groups"
	errNamedLikePart       command.Error = "ERR the key's name is of the form that is reserved for the parts of spread boards"
	errRenameInCopy        command.Error = "SPREAD a board cannot be renamed while it is being spread"
)

// spreadRefusal is the error for a call that a spread board does not take.
func spreadRefusal(c *Command) error {
	name, reason := strings.ToUpper(strings.ReplaceAll(c.Name, "|", " ")), "it would need all rows in one group"
	switch c.Name {
	case "zpopmin", "zpopmax", "zmpop", "bzpopmin", "bzpopmax", "bzmpop", "zremrangebyrank":
		reason = "no group can both find a row by its rank and remove it in one step"
	case "zrange":
		name = "ZRANGE BYLEX"
		fallthrough
	case "zrangebylex", "zrevrangebylex", "zlexcount", "zremrangebylex":
		reason = "its parts are merged by score, not by name"
	case "rename", "renamenx", "move":
		reason = "its parts are stored under its name in several groups"
	case "watch", "lb.msubmit":
		reason = "a write to it is atomic only within one part"
	case "lb.restore":
		name = "LB.RESTORE REPLACE"
		fallthrough
	case "set", "setex", "psetex", "mset", "msetnx", "msetex", "delex":
		reason = "only DEL and UNLINK remove its parts, so delete it first"
	}
	if c.definition.Script != nil {
		return errSpreadInTransaction
	}
	return command.Errorf("SPREAD %s does not work on a spread board: %s", name, reason)
}
