package command

import (
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
	"rankd/engine/resp"
)

// A change is a call that concerns a spread board as a whole. The head judges it as an ordinary board would, but
// has no rows. So it judges twice: before the parts are fenced, to spare them a call that fails, and again with their counts.

// Census is what the fenced parts of a board hold.
type Census struct {
	Visible, Hidden int
	Largest         int // the most visible rows of one part
	Serial          int // the highest counter of the parts' groups, which no staged tie is above
	// LowTie and HighTie bound the ties of the visible rows. They are measured only for the source of a merge.
	LowTie, HighTie int64
}

func (c *Census) hasRows() bool { return c.Visible+c.Hidden > 0 }

// Effect is what a committed change asks of the parts, besides taking the head's config.
type Effect struct {
	// Ended is the season that has ended, and Archived that of its archive. They differ if the archive's name was taken.
	Ended    int `json:",omitzero"`
	Archived int `json:",omitzero"`
	// Rules are the arguments of an LB.ALTER, by which a part finds its precomputation.
	Rules [][]byte `json:",omitzero"`
	// Load moves the rows of the change's source into the board.
	Load *LoadMethod `json:",omitzero"`
	// Renames says that the head has gone to the call's second key, where the parts must follow.
	Renames bool `json:",omitzero"`
	// IsQuiet is as in the Change.
	IsQuiet bool `json:",omitzero"`
	// Deletes ends the board.
	Deletes bool `json:",omitzero"`
}

// Change is a call on a head that is valid as far as the head alone can tell.
type Change struct {
	// IsLong says that the same call on each part should be precomputed.
	IsLong bool
	// MayMergeTies says that the commit needs the ties of the source, if the board turns out to have rows.
	MayMergeTies bool
	// IsQuiet says that the change raises no event in the feed. It then sets no gates, of which a group keeps only so many.
	IsQuiet bool
	// Commit changes the head and writes the reply, or else returns an error and changes nothing.
	Commit func(own, source Census) (Effect, error)
}

// ResolveChange judges a call on a spread board. It returns nil once it has answered a call that changes nothing.
// The Change is valid only during the running step.
func ResolveChange(ctx *Context, name string, args [][]byte) (*Change, error) {
	defer ctx.actAs(name, ctx.DB)()
	switch name {
	case "lb.create":
		if head := ctx.find(args[1]); !sets.HasRules(&head) {
			return nil, Error("SPREAD the archive of a spread board cannot become a board; load it into one with LB.LOAD")
		}
		return nil, lbCreate(ctx, args) // It only compares the rules.
	case "lb.alter":
		return resolveSpreadAlter(ctx, args)
	case RotateName:
		return resolveSpreadRotate(ctx, args)
	case "lb.load":
		return resolveSpreadLoad(ctx, args)
	case "lb.restore":
		return resolveSpreadRestore(ctx, args)
	case "del", "unlink":
		return deletion(ctx), nil
	case "persist":
		return resolveSpreadPersist(ctx, args), nil
	}
	if form, found := expireForms[name]; found {
		return resolveSpreadExpire(ctx, form, args)
	}
	return nil, Errorf("ERR '%s' is not a change of a spread board", name)
}

var expireForms = map[string]timeForm{"expire": inSeconds, "pexpire": inMilliseconds, "expireat": atSecond, "pexpireat": atMillisecond}

func deletion(ctx *Context) *Change {
	return &Change{Commit: func(_, _ Census) (Effect, error) {
		ctx.Out.Int(1)
		return Effect{Deletes: true}, nil
	}}
}

func resolveSpreadExpire(ctx *Context, form timeForm, args [][]byte) (*Change, error) {
	deadline, condition, err := parseExpire(ctx, form, args)
	head := ctx.find(args[1])
	switch {
	case err != nil:
		return nil, err
	case !condition.allows(leaderboard.Deadline(&head), deadline):
		ctx.Out.Int(0)
		return nil, nil
	case deadline <= ctx.Now:
		return deletion(ctx), nil
	}
	return newDeadline(ctx, &head, deadline, "expire"), nil
}

func resolveSpreadPersist(ctx *Context, args [][]byte) *Change {
	head := ctx.find(args[1])
	if leaderboard.Deadline(&head) == 0 {
		ctx.Out.Int(0)
		return nil
	}
	return newDeadline(ctx, &head, 0, "persist")
}

func newDeadline(ctx *Context, head *keyspace.Key, deadline int, event string) *Change {
	return &Change{IsQuiet: true, Commit: func(_, _ Census) (Effect, error) {
		leaderboard.HoldDeadline(head, deadline)
		head.Notify(genericEvents, event)
		ctx.Out.Int(1)
		return Effect{}, nil
	}}
}

func resolveSpreadAlter(ctx *Context, args [][]byte) (*Change, error) {
	head, config, err := resolveAlter(ctx, args)
	if err != nil {
		return nil, err
	}
	old := sets.Config(&head)
	if config.Rules == old.Rules {
		ctx.Out.OK()
		return nil, nil
	}
	// Every part logs these arguments, after the commit. A number or a cron line may be padded to any length.
	const maxRulesBytes = 4 << 10
	if resp.ArgsBytes(args[2:]) > maxRulesBytes {
		return nil, Error("SPREAD the rules are too long for a spread board; leave out their padding")
	}
	rewrites := leaderboard.Alteration(old, &config).ChangesRows()
	return &Change{IsLong: rewrites, Commit: func(own, _ Census) (Effect, error) {
		if own.hasRows() && config.Format.Len != old.Format.Len {
			return Effect{}, errFieldCount
		}
		leaderboard.Alter(&head, config, nil)
		if rewrites && own.hasRows() {
			feed.MarkStale(&head)
		}
		ctx.Out.OK()
		return Effect{Rules: args[2:]}, nil
	}}, nil
}

func resolveSpreadRotate(ctx *Context, args [][]byte) (*Change, error) {
	head, err := resolveRotate(ctx, args)
	if err != nil {
		return nil, err
	}
	return &Change{IsLong: sets.Config(&head).Window > 0, Commit: func(own, _ Census) (Effect, error) {
		archive, effect := EndSpreadSeason(ctx, &head, false, own)
		replyFound(ctx.Out, archive, archive != nil)
		return effect, nil
	}}, nil
}

// EndSpreadSeason commits the end of a spread board's season.
func EndSpreadSeason(ctx *Context, head *keyspace.Key, isScheduled bool, own Census) (archiveName []byte, effect Effect) {
	effect.Ended = sets.Config(head).Season
	archiveName, effect.Archived = ctx.Seasons().EndAtHead(head, isScheduled, own.hasRows())
	if sets.Config(head).Window > 0 && own.hasRows() {
		feed.MarkStale(head)
	}
	return archiveName, effect
}

func resolveSpreadLoad(ctx *Context, args [][]byte) (*Change, error) {
	head, source, replaces, err := resolveLoad(ctx, args)
	to, from := sets.Config(&head), sets.Config(&source)
	switch {
	case err != nil:
		return nil, err
	case !source.Exists():
		return nil, errEmptySource
	case !to.Spread.IsSpreadHead() || !from.Spread.IsSpreadHead() || !slices.Equal(to.Spread.Layout.Slots, from.Spread.Layout.Slots):
		return nil, Error("SPREAD LB.LOAD needs two boards whose parts are in the same slots; create one of them with PARTSOF the other")
	}
	isTied := sets.Ties(&head) != rules.ByMember
	mayMergeTies := isTied && !replaces && sets.Ties(&source) != rules.ByMember
	return &Change{IsLong: !replaces, MayMergeTies: mayMergeTies, Commit: func(own, loaded Census) (Effect, error) {
		switch {
		case loaded.Visible == 0:
			return Effect{}, errEmptySource
		case to.Format.Len != from.Format.Len:
			return Effect{}, errLoadFields
		case own.Largest+loaded.Largest > board.MaxLen && !replaces:
			return Effect{}, errTooMany
		}
		method := &LoadMethod{Replaces: replaces, TakesOver: canTakeOver(&head, &source, replaces || own.Visible == 0)}
		spread := *to.Spread
		if method.TakesOver {
			spread.TieOffset = max(spread.TieOffset, from.Spread.TieOffset, rules.TieOffsetAbove(loaded.Serial, ctx.Now))
		} else if isTied {
			method.TieShift = makeRoomForTies(&spread, rules.TieSign(sets.Ties(&head), sets.IsAscending(&head)), loaded, ctx.Now)
			if spread.TieOffset >= maxTieOffset {
				return Effect{}, errNoRoomForTies
			}
		}
		sets.SetSpread(&head, &spread)
		feed.MarkStale(&head)
		head.Notify(sortedSetEvents, "lb.load")
		ctx.Out.Int(loaded.Visible)
		return Effect{Load: method}, nil
	}}, nil
}

func resolveSpreadRestore(ctx *Context, args [][]byte) (*Change, error) {
	staging, target := ctx.find(args[1]), ctx.find(args[2])
	if sets.Config(&target).Spread != nil && !is(args[3], "nx") {
		return nil, Error("SPREAD LB.RESTORE cannot replace a spread board; delete it first")
	}
	if err := checkSpreadName(args[2]); err != nil {
		return nil, err
	}
	spread := *sets.Config(&staging).Spread
	return &Change{Commit: func(own, _ Census) (Effect, error) {
		defer ctx.actAs("lb.restore", ctx.DB)()
		if err := lbRestore(ctx, args); err != nil || new(ctx.find(args[1])).Exists() {
			return Effect{}, err
		}
		spread.TieOffset = max(spread.TieOffset, rules.TieOffsetAbove(own.Serial, ctx.Now))
		sets.SetSpread(new(ctx.find(args[2])), &spread)
		return Effect{Renames: true}, nil
	}}, nil
}

// maxTieOffset keeps the sums of stamps, offsets and shifts from overflowing.
const maxTieOffset = 1 << 61

const errNoRoomForTies Error = "SPREAD the board has no room left for the order of these ties; export it, and import it into a new board"

// makeRoomForTies returns the shift that puts loaded rows, in their order, after all earlier writes. It
// raises the board's offset so that later writes come after them.
func makeRoomForTies(spread *rules.Spread, sign int64, loaded Census, now int) (shift int64) {
	// Stamps come from the clocks of the nodes that have the clients, which may differ from the log time by a little.
	const skewMicros = 1_000_000
	first := int64(now)*1000 + skewMicros + int64(spread.TieOffset)
	span := min(uint64(loaded.HighTie-loaded.LowTie), maxTieOffset)
	spread.TieOffset += int(span) + 2*skewMicros
	if sign > 0 {
		return first - loaded.LowTie
	}
	return -first - loaded.HighTie
}

// AlterPart gives a part a config with other rules. The arguments are those in the Effect.
func AlterPart(ctx *Context, key *keyspace.Key, config rules.BoardConfig, ruleArgs [][]byte) {
	defer ctx.actAs("lb.alter", ctx.DB)()
	var converted *board.Board
	if config.Format.Len != sets.Config(key).Format.Len { // Only a part from an old backup can have rows here, and the board has long lost them.
		leaderboard.ClearRows(key)
	} else if members, taken := ctx.takePrecomputed(append([][]byte{nil, key.Name()}, ruleArgs...)); taken != nil {
		if taken.(*convertPlan).conversion == leaderboard.Alteration(sets.Config(key), &config) {
			converted = &members
		} else {
			sets.Discard(ctx.Space, members)
		}
	}
	leaderboard.Alter(key, config, converted)
}

// LoadPart moves the rows of a source's part into a board's part, and deletes the former.
func LoadPart(ctx *Context, key, source *keyspace.Key, method LoadMethod) {
	defer ctx.actAs("lb.load", ctx.DB)()
	args := [][]byte{nil, key.Name(), source.Name()}
	if method.Replaces {
		args = append(args, []byte("replace"))
	}
	// The part had no visible row at its fence, but an unban may have brought some back since.
	var unbanned []board.Entry
	if method.TakesOver && !method.Replaces {
		for entry := range sets.Board(key).All() {
			if !sets.Board(source).Find(entry.Member).Found {
				unbanned = append(unbanned, entry.Clone())
			}
		}
	}
	loadMembers(ctx, args, key, source, method)
	for _, entry := range unbanned {
		sets.Put(key, entry)
	}
}
