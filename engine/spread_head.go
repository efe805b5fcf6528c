package engine

import (
	"bytes"
	"slices"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/notify"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
)

// These are the steps that a head logs. All but spread.start name the attempt that they belong to, so they do nothing
// when they come again or late. Only the first step of a change can be refused for lack of memory or disk.
var (
	startStep   = newSpreadStep("spread.start", command.Write|command.Grows, startSpreading)
	abandonStep = newSpreadStep("spread.abandon", command.Upkeep, abandonSpreading)

	beginStep        = newSpreadStep("spread.begin", command.Upkeep, beginChange)
	beginGrowingStep = newSpreadStep("spread.begin-growing", command.Write|command.Grows, beginChange)
	commitStep       = newSpreadStep("spread.commit", command.Upkeep, commitChange)
	giveUpStep       = newSpreadStep("spread.give-up", command.Upkeep, giveUpChange)
	settleStep       = newSpreadStep("spread.settle", command.Upkeep, settleHead)
	removeStep       = newSpreadStep("spread.remove", command.Upkeep, removeHead)
)

// clientCall is a client's call inside a step.
type clientCall struct {
	Command string   `json:",omitzero"`
	Args    [][]byte `json:",omitzero"`
	RESP3   bool     `json:",omitzero"`
}

func (c *clientCall) planSeasons(plan *command.SeasonPlan, _ []byte) {
	if found := commandByName[c.Command]; found != nil && found.definition.PlanSeasons != nil {
		found.definition.PlanSeasons(plan, c.Args)
	}
}

// capture returns what a function writes as the client's reply, or else its error as that reply.
func (c *clientCall) capture(ctx *command.Context, run func() error) (reply []byte, failed bool) {
	outer := ctx.Out
	defer func() { ctx.Out = outer }()
	ctx.Out = newUnlimitedWriter(c.RESP3)
	err := run()
	if err != nil {
		ctx.Out.Rewind(0)
		ctx.Out.Error(err.Error())
	}
	return ctx.Out.Buffer, err != nil
}

// verdict is a head's answer to a step that carries a client's call.
type verdict struct {
	// IsTaken says that the head has gone to the next phase. If it has not, and there is no reply, the driver must look at it again.
	IsTaken bool
	Reply   []byte
	// These are as in command.Change.
	IsLong, MayMergeTies bool
}

type start struct {
	clientCall
	Slots []uint16
}

// startSpreading runs LB.CREATE or LB.ALTER on an ordinary board, and has that board copied to parts.
func startSpreading(x *executor, key keyspace.Key, s *start) (v verdict) {
	if sets.Config(&key).Spread != nil {
		return v
	}
	created, name := !key.Exists(), s.Command
	if !created && !sets.HasRules(&key) && !leaderboard.IsArchive(&key) { // A plain sorted set is adopted on the way.
		name = "lb.create"
	}
	var failed bool
	v.Reply, failed = s.capture(&x.ctx, func() error {
		if err := command.CheckSpreadable(&x.ctx, s.Args); err != nil {
			return err
		}
		return x.answer(&Call{Command: commandByName[name], Args: s.Args})
	})
	if failed {
		return v
	}
	// IDs rise with the time, so that the parts of an earlier board of the same name can be told from those of a later one.
	const serialBits = 20
	space := key.Space()
	layout := &part.Layout{ID: uint64(space.Time()<<serialBits + space.TakeSerial()%(1<<serialBits)), Slots: s.Slots}
	key = space.Find(key.DB(), key.Name())
	sets.SetSpread(&key, &rules.Spread{Layout: layout, Phase: rules.Copying, Version: 1, Note: string(encodeJSON(&headNote{Created: created}))})
	v.IsTaken = true
	return v
}

// abandonSpreading makes a board ordinary again unless its copy has been committed. It reports whether the parts are of no use.
func abandonSpreading(_ *executor, key keyspace.Key, ref *headRef) (isAbandoned bool) {
	spread := sets.Config(&key).Spread
	switch {
	case spread == nil || spread.Layout.ID != ref.ID:
	case spread.IsSpread():
		return false
	default:
		sets.SetSpread(&key, nil)
		if noteOf(spread).Created && sets.CountRows(&key) == 0 {
			deleteHead(&key)
		}
	}
	return true
}

func deleteHead(key *keyspace.Key) {
	key.Delete()
	key.Notify(notify.Generic, "del")
}

// intent is what a change is to do: a client's call, or else the driver's own work.
type intent struct {
	clientCall
	Repairs    bool `json:",omitzero"` // lost parts are made anew, besides the call
	EndsSeason bool `json:",omitzero"`
	// Owner is the board whose change prunes this archive. If there is no call, the archive takes that board's SEALED instead.
	Owner []byte `json:",omitzero"`
}

// proposal is the question of the steps that begin and commit a change.
type proposal struct {
	intent
	Head   headRef
	Source *headRef `json:",omitzero"` // is set if the call's second key is a head too

	// The other fields are for the commit.
	Own, Loaded command.Census `json:",omitzero"`
	HasRemade   bool           `json:",omitzero"`
	Positions   [][]byte       `json:",omitzero"` // of the parts, in the feed
}

func (p *proposal) planSeasons(plan *command.SeasonPlan, name []byte) {
	if p.EndsSeason {
		leaderboard.PlanEndAtHead(new(plan.Space.Find(0, name)), plan.Calendar, plan.Now)
	}
	p.clientCall.planSeasons(plan, name)
}

// mayProceed reports whether the heads are where the driver saw them, and nothing has come due that must happen first.
func (p *proposal) mayProceed(head *keyspace.Key, phase rules.Phase) bool {
	now := head.Space().Time()
	isCurrent := func(key *keyspace.Key, ref *headRef) bool {
		deadline := leaderboard.Deadline(key)
		return ref.matches(key, phase) && isResetDue(sets.Config(key), now) == p.EndsSeason && (p.EndsSeason || deadline == 0 || deadline >= now)
	}
	return isCurrent(head, &p.Head) && (p.Source == nil || isCurrent(new(head.Space().Find(head.DB(), p.Source.Name)), p.Source))
}

func isResetDue(config *rules.BoardConfig, now int) bool {
	return config.NextReset != 0 && config.NextReset <= now
}

// resolve returns nil once it has answered a call that changes nothing.
func (p *proposal) resolve(ctx *command.Context, head *keyspace.Key) (*command.Change, error) {
	change := func(commit func(own command.Census) command.Effect) (*command.Change, error) {
		return &command.Change{Commit: func(own, _ command.Census) (command.Effect, error) { return commit(own), nil }}, nil
	}
	switch {
	case p.EndsSeason:
		return change(func(own command.Census) command.Effect {
			_, effect := command.EndSpreadSeason(ctx, head, true, own)
			return effect
		})
	case p.Command == "":
		return change(func(command.Census) command.Effect {
			config := sets.CopyOfConfig(head)
			config.Sealed = sets.Config(new(ctx.Space.Find(head.DB(), p.Owner))).Sealed
			sets.SetConfig(head, config)
			return command.Effect{}
		})
	}
	if !p.Repairs || len(p.Args) > 2 { // Without a rule, a repair is also possible for an archive.
		resolved, err := command.ResolveChange(ctx, p.Command, p.Args)
		if resolved != nil || err != nil || !p.Repairs {
			return resolved, err
		}
		ctx.Out.Rewind(0)
	}
	return change(func(command.Census) command.Effect {
		ctx.Out.OK()
		return command.Effect{}
	})
}

func beginChange(x *executor, head keyspace.Key, p *proposal) (v verdict) {
	onlySourceIsSpread := p.Source != nil && !sets.Config(&head).Spread.IsSpreadHead() // Such a call gets its error below.
	if !onlySourceIsSpread && !p.mayProceed(&head, rules.Settled) {
		return v
	}
	var change *command.Change
	v.Reply, _ = p.capture(&x.ctx, func() (err error) {
		change, err = p.resolve(&x.ctx, &head)
		return err
	})
	if change == nil || p.Command == "lb.load" && p.Source == nil {
		return v
	}
	startFencing(&head, headNote{Owner: p.Owner, Source: p.Source})
	if p.Source != nil {
		startFencing(new(x.ctx.Space.Find(head.DB(), p.Source.Name)), headNote{Owner: head.Name()})
	}
	return verdict{IsTaken: true, IsLong: change.IsLong, MayMergeTies: change.MayMergeTies}
}

func startFencing(head *keyspace.Key, note headNote) {
	note.Committed = noteOf(sets.Config(head).Spread).Committed
	leaderboard.HoldDeadline(head, leaderboard.Deadline(head))
	enterPhase(head, rules.Fencing, 1, note)
}

// commitChange is the only point at which a change takes effect. All parts are fenced.
func commitChange(x *executor, head keyspace.Key, p *proposal) (v verdict) {
	if !p.mayProceed(&head, rules.Fencing) {
		return v
	}
	space, note := head.Space(), noteOf(sets.Config(&head).Spread)
	v.Reply, _ = p.capture(&x.ctx, func() error {
		change, err := p.resolve(&x.ctx, &head)
		if change == nil {
			return err
		}
		if !change.IsQuiet {
			feed.Follow(space, p.Positions...)
		}
		note.Effect, err = change.Commit(p.Own, p.Loaded)
		note.Effect.IsQuiet, v.IsTaken = change.IsQuiet, err == nil
		return err
	})
	if !v.IsTaken {
		return v
	}
	head = space.Find(head.DB(), head.Name())
	note.Committed, note.Source = p.Head.Version, p.Source
	if note.Effect.Renames {
		finishRenaming(&head, new(space.Find(head.DB(), p.Args[2])), note)
		return v
	}
	if note.Effect.Deletes {
		enterPhase(&head, rules.Deleting, 0, note)
		return v
	}
	enterPhase(&head, rules.Publishing, 0, note)
	if p.HasRemade {
		feed.MarkStale(&head)
	}
	if note.Effect.Archived != 0 {
		enterPhase(new(leaderboard.FindArchive(&head, note.Effect.Archived)), rules.Publishing, 0, headNote{Owner: head.Name()})
	}
	if p.Source != nil {
		enterPhase(new(space.Find(head.DB(), p.Source.Name)), rules.Deleting, 0, headNote{Owner: head.Name()})
	}
	return v
}

// finishRenaming leaves a head under the old name until the parts have followed, so that they are not taken for those of a lost head.
func finishRenaming(old, head *keyspace.Key, note headNote) {
	config := sets.CopyOfConfig(head)
	config.Archived = nil
	note.Source = &headRef{Name: old.Name(), ID: config.Spread.Layout.ID, Version: config.Spread.Version}
	enterPhase(head, rules.Publishing, 0, note)
	feed.Silently(old.Space(), func() {
		sets.SetConfig(old, config)
		enterPhase(old, rules.Deleting, 0, headNote{Owner: head.Name(), Effect: note.Effect})
	})
}

// giveUpChange ends an attempt that has not been committed. It reports whether the attempt has certainly done nothing.
func giveUpChange(_ *executor, head keyspace.Key, ref *headRef) (didNothing bool) {
	spread := sets.Config(&head).Spread
	if spread == nil {
		return false
	}
	note := noteOf(spread)
	if !ref.matches(&head, rules.Fencing) {
		return ref.matches(&head, spread.Phase) && note.GaveUp
	}
	note.GaveUp = true
	enterPhase(&head, rules.Publishing, 0, note)
	return true
}

type settlement struct {
	Head      headRef
	NextReset int  // as it was published
	HasParts  bool // the publication has found any
}

// settleHead comes once every part serves again, and the board's archives are as its rules want them.
func settleHead(_ *executor, head keyspace.Key, s *settlement) (isSettled bool) {
	if !s.Head.matches(&head, rules.Publishing) {
		return false
	}
	config := sets.Config(&head)
	note := noteOf(config.Spread)
	if note.Rebuilt && !s.HasParts { // The parts were being deleted or flushed when they were seen.
		deleteHead(&head)
		return true
	}
	if note.Effect.Archived != 0 {
		archive := leaderboard.FindArchive(&head, note.Effect.Archived)
		if spread := sets.Config(&archive).Spread; spread != nil && spread.Phase == rules.Publishing && spread.Version == 1 {
			enterPhase(&archive, rules.Settled, 0, headNote{Committed: 1})
		}
	}
	if config.NextReset != s.NextReset { // The log time has gone back, or the zone data has changed.
		enterPhase(&head, rules.Publishing, 1, headNote{Committed: note.Committed, Owner: note.Owner})
		return false
	}
	enterPhase(&head, rules.Settled, 0, headNote{Committed: note.Committed, GaveUp: note.GaveUp})
	leaderboard.ReleaseDeadline(&head)
	return true
}

type removal struct {
	Head      headRef
	Positions [][]byte
}

// removeHead frees the name once all parts are gone.
func removeHead(_ *executor, head keyspace.Key, r *removal) (isRemoved bool) {
	if !r.Head.matches(&head, rules.Deleting) {
		return false
	}
	if noteOf(sets.Config(&head).Spread).Effect.Renames { // Its events were raised at the commit.
		feed.Silently(head.Space(), func() { head.Delete() })
		return true
	}
	feed.Follow(head.Space(), r.Positions...)
	deleteHead(&head)
	return true
}

// distinct drops repeats, since the parts of one group tend to report the same position.
func distinct(positions [][]byte) [][]byte {
	slices.SortFunc(positions, bytes.Compare)
	return slices.CompactFunc(positions, bytes.Equal)
}
