package command

import (
	"strings"

	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/shared"
	"rankd/engine/internal/users"
	"rankd/engine/internal/value/feed"
	"rankd/engine/resp"
)

// OrderChange runs a call that holds in every group, and gives it the next number. It takes the version
// of the users against which the call was checked, and then the call. Its reply is that of the call, or OK for LB.TOKENS.
var OrderChange = declare("shared.order", -3, Write, noKeys, orderChange, "version command [argument ...]", "").
	planningSeasons(func(plan *SeasonPlan, args [][]byte) { planSharedCall(plan, args[2:]) }).since(2)

// The errors of OrderChange after which the server tries again. The call has not been done.
const (
	ErrNotHome      Error = "TRYAGAIN the change was not made: slot 0 is moving, or its group is catching up"
	ErrUsersChanged Error = "TRYAGAIN the change was not made: the users have changed meanwhile"
)

// sharedKind tells the calls that hold in every group apart.
type sharedKind int

const (
	notShared sharedKind = iota
	sharedUsers
	sharedBan
	sharedUnban
	sharedErase
	sharedTemplate
	sharedFeed
	sharedTokens
)

// findShared also checks the number of arguments, which no dispatch has done for a call from another group.
func findShared(args [][]byte) (sharedKind, Handler) {
	n := len(args)
	if n < 2 {
		return notShared, nil
	}
	switch name := args[0]; {
	case is(name, "acl.edit"):
		return sharedUsers, editUsers
	case is(name, "lb.ban") && n == 2:
		return sharedBan, lbBan
	case is(name, "lb.unban") && n == 2:
		return sharedUnban, lbUnban
	case is(name, "lb.erase"):
		return sharedErase, lbErase
	case is(name, "lb.template") && is(args[1], "set") && n >= 3:
		return sharedTemplate, lbTemplateSet
	case is(name, "lb.template") && is(args[1], "del") && n == 3:
		return sharedTemplate, lbTemplateDel
	case is(name, "lb.feed") && is(args[1], "on"):
		return sharedFeed, lbFeedOn
	case is(name, "lb.feed") && is(args[1], "off"):
		return sharedFeed, lbFeedOff
	case is(name, "lb.tokens"):
		return sharedTokens, lbTokens
	}
	return notShared, nil
}

func planSharedCall(plan *SeasonPlan, args [][]byte) {
	if kind, _ := findShared(args); kind == sharedTemplate {
		planTemplate(plan, args)
	}
}

// unlessSharded keeps a change that must hold in every group from reaching only one. The server hands such
// a call to OrderChange, unless it is in a transaction or a script, or was on its way as sharding came on.
func unlessSharded(run Handler) Handler {
	return func(ctx *Context, args [][]byte) error {
		switch {
		case ctx.Space.Slots == nil:
			return run(ctx, args)
		case ctx.Runtime.IsNested():
			return errForAllGroups(ctx)
		}
		return Error("TRYAGAIN the change was not made, because sharding has just been enabled")
	}
}

func errForAllGroups(ctx *Context) error {
	name := strings.ToUpper(strings.ReplaceAll(ctx.Command.Name, "|", " "))
	return Errorf("ERR %s concerns all groups, so it cannot run in a transaction or a script while sharding is on", name)
}

func orderChange(ctx *Context, args [][]byte) error {
	space, call := ctx.Space, args[2:]
	state := shared.Read(space)
	kind, run := findShared(call)
	version, err := parseInt(args[1])
	switch {
	case err != nil || kind == notShared:
		return errSyntax
	case space.Slots == nil || !space.Slots.Serves(0) || !state.IsSettled():
		return ErrNotHome
	case kind == sharedUsers:
		return orderUsers(ctx, call, &state)
	case version != users.Version(space):
		return ErrUsersChanged
	case resp.ArgsBytes(call) > shared.MaxChangeBytes:
		return Errorf("ERR with sharding, this command may have at most %d bytes", shared.MaxChangeBytes)
	case state.LogBytes >= shared.MaxLogBytes:
		return Errorf("ERR the change was not made: a group that is down lacks %d changes, and no more can be kept for it", state.Number-state.Trimmed)
	}
	feedStart, _, _ := feed.Bounds(space)
	replyStart := len(ctx.Out.Buffer)
	if err := run(ctx, call); err != nil {
		return err
	}
	change := shared.Change{Number: state.Number + 1, Args: call}
	switch kind {
	case sharedTokens: // Its reply would count the tokens of only this group.
		ctx.Out.Rewind(replyStart)
		ctx.Out.OK()
	case sharedBan:
		change.Outcome = int(leaderboard.Bans(space, 0).Find(call[1]).Score)
	case sharedFeed:
		if start, _, _ := feed.Bounds(space); start != feedStart {
			state.FeedID = max(start, state.FeedID+1)
		}
		change.Outcome = state.FeedID
	}
	state.Record(space, &change)
	state.Write(space)
	return nil
}

// orderUsers logs no record, because an update carries the whole table. So a full log never holds back a revocation.
// The edits say what they expect of each user, and need no version.
func orderUsers(ctx *Context, call [][]byte, state *shared.State) error {
	before := users.Version(ctx.Space)
	err := editUsers(ctx, call)
	if users.Version(ctx.Space) != before {
		state.Number++
		state.Write(ctx.Space)
	}
	return err
}
