package command

import (
	"encoding/binary"
	"slices"
)

// SpreadUse says how the engine checks the keys of an unlisted command. Without one it checks nothing.
type SpreadUse uint8

const (
	// OnParts is for a command that runs only if each key is a part that serves, or the head of a spread board.
	OnParts SpreadUse = iota + 1
	// SpreadStep is for a command that runs whenever the group serves the slots of its keys.
	SpreadStep
)

// StampBytes is the size of a stamp, which is the time at which a node routed a write, in Unix microseconds.
// A stamped call has one more argument than the client's call, with a stamp for each member.
const StampBytes = 8

// AppendStamp encodes a stamp.
func AppendStamp(stamps []byte, stamp int) []byte {
	return binary.LittleEndian.AppendUint64(stamps, uint64(stamp))
}

// stampAt returns 0 if there are too few stamps.
func stampAt(stamps []byte, i int) int {
	if len(stamps) < (i+1)*StampBytes {
		return 0
	}
	return int(binary.LittleEndian.Uint64(stamps[i*StampBytes:]))
}

// MemberCommands returns the commands that do a client's call on one part. Each is the client's
// command, with the part's key in the place of the board's name.
func MemberCommands() (commands []Definition) {
	for _, d := range slices.Concat(sortedSetCommands(), leaderboardCommands(), transferCommands()) {
		switch d.Name {
		case "zadd", "zincrby":
			commands = append(commands, d.onPart().stamped(d.Run))
		case "lb.submit":
			commands = append(commands, d.onPart().stamped(submitToPart))
		case "zrem", "zscore", "zmscore", "zremrangebyscore", "lb.setdata", "lb.stage":
			commands = append(commands, d.onPart())
		}
	}
	return commands
}

func (d Definition) onPart() Definition {
	d.ClientCommand, d.Name = d.Name, "p."+d.Name
	d.Spread, d.features = OnParts, nil
	return d.since(2)
}

func (d Definition) stamped(run Handler) Definition {
	d.IsStamped = true
	if d.Arity > 0 {
		d.Arity++
	} else {
		d.Arity--
	}
	d.Run = func(ctx *Context, args [][]byte) error {
		last := len(args) - 1
		ctx.stamps = args[last]
		ctx.Space.SetStamp(stampAt(ctx.stamps, 0))
		err := run(ctx, args[:last])
		ctx.Space.SetStamp(0)
		ctx.stamps = nil
		return err
	}
	return d
}

// eventName is the name of the running command, as clients know it.
func (ctx *Context) eventName() string {
	if ctx.Command.ClientCommand != "" {
		return ctx.Command.ClientCommand
	}
	return ctx.Command.Name
}

// Items says where the members of a call are. The arguments [From, To) are items of Len arguments each.
type Items struct {
	From, To, Len int
	// MemberAt is the position of the member in an item.
	MemberAt int
}

// Count is the number of items.
func (i Items) Count() int { return (i.To - i.From) / i.Len }

// Member returns the member of an item.
func (i Items) Member(args [][]byte, item int) []byte { return args[i.From+item*i.Len+i.MemberAt] }

// AddItems finds the pairs of a ZADD. If there are several, it returns any error that their syntax would cause.
func AddItems(args [][]byte) (Items, error) {
	var options addOptions
	pairs, err := options.parse(args[2:])
	if err == nil && len(pairs) > 2 {
		err = checkScores(pairs)
	}
	return Items{From: len(args) - len(pairs), To: len(args), Len: 2, MemberAt: 1}, err
}

// StageItems finds the rows of an LB.STAGE, whose count is the argument before them. It finds none if that is invalid.
func StageItems(args [][]byte) Items {
	const firstRowAt = 4
	n, err := parseInt(args[firstRowAt-1])
	if err != nil || n < 0 || n > (len(args)-firstRowAt)/stagedRowArgs {
		n = 0
	}
	return Items{From: firstRowAt, To: firstRowAt + n*stagedRowArgs, Len: stagedRowArgs}
}

// AsksForParts reports whether a call of LB.CREATE or LB.ALTER asks for a spread board.
func AsksForParts(args [][]byte) bool {
	o := options{args: args[2:]}
	return o.has("parts") || o.has("partsof")
}

// HasKeyword reports whether any of the arguments is a keyword, which must be in lower case.
func HasKeyword(args [][]byte, keyword string) bool {
	return slices.ContainsFunc(args, func(arg []byte) bool { return is(arg, keyword) })
}
