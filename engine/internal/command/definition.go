package command

import (
	"time"

	"rankd/engine/internal/keyspace"
)

// A Handler runs a call, whose arguments start with the command's name and fit its arity.
// It writes the reply, or returns an error before it changes any data. The error then
// replaces whatever the handler has written.
type Handler func(ctx *Context, args [][]byte) error

// Definition is a row of a command table.
type Definition struct {
	Spec
	Run Handler

	// SurvivesFailure makes the command run even when the rest of its request fails.
	SurvivesFailure bool
	// IsBrief says that a read takes little time unless its arguments or its reply are large.
	// Only such a read may run on a goroutine that serves other clients too.
	IsBrief bool
	// ReachesArchives says that a call can delete or seal the archives of the board in its first argument,
	// or hand them to a board of another name.
	ReachesArchives bool
	// Splits says that the command treats each key on its own, so its keys need not share a slot.
	Splits bool
	// Scope is set for a command without keys that concerns every key.
	Scope Scope
	// CopiedBytes is set for a command with the flag Copies whose arguments say how much
	// it copies. The other commands with that flag copy at most the values of their keys.
	CopiedBytes func(args [][]byte) int
	// PlanSeasons is set for a command with the flag PlansSeasons.
	PlanSeasons func(plan *SeasonPlan, args [][]byte)
	// Blocking is set for a command with the flag Blocks.
	Blocking *Blocking
	// Script is set for the EVAL family.
	Script *ScriptForm

	// Spread is set for an unlisted command on the heads or parts of spread boards.
	Spread SpreadUse
	// ClientCommand is set for one of MemberCommands, and IsStamped says that its last argument holds stamps.
	ClientCommand string
	IsStamped     bool

	prefetch  prefetchRule
	features  []feature
	estimator estimator
	// estimateFromArgs is the least number of arguments for which the estimator is needed.
	estimateFromArgs int
	planner          planner
	// planFromArgs is the least number of arguments with which a call can be long.
	planFromArgs int
}

// Blocking declares what a blocking command waits for. Its handler never waits. If there
// is nothing to take, the handler calls replyNothingReady, and the server calls it again
// once Ready says that a key can serve it.
type Blocking struct {
	// Parse returns the keys that a call waits for, and its timeout. A timeout of 0 is none.
	Parse func(args [][]byte) (keys [][]byte, timeout time.Duration, err error)
	// Ready returns the most calls that a key can serve now, or false for a key of the wrong type.
	Ready func(key *keyspace.Key) (calls int, ok bool)
	// Streams is set for a command whose wait depends on its arguments: on an ID, or on a consumer group.
	Streams *StreamBlocking
}

// All returns the rows of every table, in the order in which the manual lists them.
func All() (all []Definition) {
	for _, family := range []struct {
		group string
		rows  []Definition
	}{
		{"sorted-set", sortedSetCommands()},
		{"leaderboard", leaderboardCommands()},
		{"leaderboard", transferCommands()},
		{"leaderboard", feedCommands()},
		{"string", stringCommands()},
		{"hash", hashCommands()},
		{"set", setCommands()},
		{"list", listCommands()},
		{"stream", streamCommands()},
		{"generic", keyCommands()},
		{"generic", sortCommands()},
		{"generic", expiryCommands()},
		{"scripting", scriptCommands()},
		{"transactions", transactionCommands()},
		{"pubsub", publishCommands()},
		{"server", serverCommands()},
		{"connection", connectionCommands()},
	} {
		for _, row := range family.rows {
			row.Group = family.group
			all = append(all, row)
		}
	}
	return all
}

// declare starts a table row. The methods that return a Definition add to it.
func declare(name string, arity int, flags Flags, keys Keys, run Handler, syntax, summary string) Definition {
	return Definition{Spec: Spec{Name: name, Arity: arity, Flags: flags, Keys: keys, Syntax: syntax, Summary: summary}, Run: run, IsBrief: flags&Fast != 0}
}

func (d Definition) survivingFailure() Definition {
	d.SurvivesFailure = true
	return d
}

// brief marks a read that is not Fast, but whose work is in proportion to its reply. Its
// handler must stop once the reply has overflowed.
func (d Definition) brief() Definition {
	d.IsBrief = true
	return d
}

// notBrief marks a read that Redis calls fast although it goes through a whole value.
func (d Definition) notBrief() Definition {
	d.IsBrief = false
	return d
}

func (d Definition) reachingArchives() Definition {
	d.ReachesArchives = true
	return d
}

func (d Definition) splitting() Definition {
	d.Splits = true
	return d
}

func (d Definition) copying(copiedBytes func(args [][]byte) int) Definition {
	d.Flags |= Copies
	d.CopiedBytes = copiedBytes
	return d
}

func (d Definition) planningSeasons(plan func(plan *SeasonPlan, args [][]byte)) Definition {
	d.Flags |= PlansSeasons
	d.PlanSeasons = plan
	return d
}

func (d Definition) blocking(blocking Blocking) Definition {
	d.Flags |= Blocks
	d.Blocking = &blocking
	return d
}
