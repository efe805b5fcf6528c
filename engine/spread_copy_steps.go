package engine

import (
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/shared"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/wire"
	"rankd/engine/part"
)

// This file has the logged side of a RowCopy. The head's Version names an attempt, so that
// a call which arrives late, or from a leader that has been replaced, changes nothing.

var (
	// The arguments are the head's name and a copyStep.
	copyStepCommand = declareCopyCall("spread.copy", 3, command.Upkeep, runCopyStep)
	// The arguments are the part's name, a stageHeader, the changed rows, and the rows of the walk.
	stageRowsCommand = declareCopyCall("spread.stage", 5, command.Write|command.Grows, runStage)
)

func declareCopyCall(name string, arity int, flags command.Flags, run command.Handler) *Command {
	spec := command.Spec{Name: name, Arity: arity, Flags: flags, Keys: command.Keys{First: 1, Last: 1, Step: 1}}
	return register(command.Definition{Spec: spec, Run: run, Spread: command.SpreadStep}.Since(controlLevel))
}

const (
	errCopyOutdated  command.Error = "RESTART another attempt has taken over"
	errPartLost      command.Error = "RESTART a part has lost rows that it had taken"
	errCopyUnsettled command.Error = "TRYAGAIN the board has changed since its last rows were sent"
	errStageLate     command.Error = "TRYAGAIN later rows have overtaken these"
	errStageBehind   command.Error = "TRYAGAIN the groups differ in their bans and erasures"
)

// copyAction says what a copyStep does to the head. The log holds the numbers.
type copyAction int

const (
	beginCopy copyAction = iota
	sweepHead            // does nothing itself, but every call makes its key catch up
	thawCopy
	freezeCopy
	commitCopy
)

type copyStep struct {
	action   copyAction
	layoutID uint64
	version  int
	// Only a commit has these: the entry as of which the parts have the board's rows, and the number of their last chunk.
	readAt, lastChunk int
}

func (s *copyStep) encode() []byte {
	data := wire.AppendUint64(wire.AppendInt(nil, int(s.action)), s.layoutID)
	return wire.AppendInt(wire.AppendInt(wire.AppendInt(data, s.version), s.readAt), s.lastChunk)
}

func runCopyStep(ctx *command.Context, args [][]byte) error {
	r := wire.Reader{Data: args[2]}
	step := copyStep{copyAction(r.IntBelow(int(commitCopy) + 1)), r.Uint64(), r.Int(), r.Int(), r.Int()}
	if r.Err != nil {
		return r.Err
	}
	head := ctx.Space.Find(ctx.DB, args[1])
	spread, version := sets.Config(&head).Spread, step.version
	if step.action == beginCopy {
		version-- // Of two leaders that choose the same number, only one may use it.
	}
	if spread == nil || spread.IsSpread() || spread.Layout.ID != step.layoutID || spread.Version != version {
		return errCopyOutdated
	}
	switch step.action {
	case sweepHead:
	case beginCopy, thawCopy:
		if spread.Phase != rules.Copying || spread.Version != step.version {
			begun := spread.With(rules.Copying)
			begun.Version = step.version
			sets.SetSpread(&head, begun)
		}
	case freezeCopy:
		sets.SetSpread(&head, spread.With(rules.Frozen))
	case commitCopy:
		if spread.Phase != rules.Frozen || head.ChangedSince(keyspace.Watch{Entry: step.readAt, Existed: true}) {
			return errCopyUnsettled
		}
		commitRows(&head, step.lastChunk)
	}
	ctx.Out.OK()
	return nil
}

func commitRows(head *keyspace.Key, lastChunk int) {
	space, committed := head.Space(), sets.Config(head).Spread.With(rules.Publishing)
	committed.Staged = lastChunk
	committed.TieOffset = rules.TieOffsetAbove(space.NextSerial(), space.Time())
	if !noteOf(committed).Created || sets.CountRows(head) > 0 { // A new board is spared the search for old tokens at each submission.
		committed.OldTokensEnd = leaderboard.TokensEnd(space)
	}
	feed.Silently(space, func() { sets.DropRows(head) })
	sets.SetSpread(head, committed)
}

// stageHeader describes one chunk of rows for one part.
type stageHeader struct {
	version int
	// number rises with each chunk of an attempt. The rows of a chunk that fails are read again, so a number may be skipped.
	number int
	// confirmed is the latest number that the part has answered, or 0.
	confirmed int
	// sharedNumber is the latest shared change that the rows reflect.
	sharedNumber int
	// config is that of the part. It comes along until the part has answered.
	config rules.BoardConfig
}

func (h *stageHeader) encode() []byte {
	data := wire.AppendInt(wire.AppendInt(wire.AppendInt(wire.AppendInt(nil, h.version), h.number), h.confirmed), h.sharedNumber)
	if h.confirmed > 0 {
		return data
	}
	return h.config.Spread.AppendTo(h.config.AppendExtension(h.config.AppendTo(data)))
}

func decodeStageHeader(data []byte) (h stageHeader, err error) {
	r := wire.Reader{Data: data}
	h = stageHeader{version: r.Int(), number: r.Int(), confirmed: r.Int(), sharedNumber: r.Int()}
	if h.confirmed == 0 {
		h.config.Read(&r)
		h.config.ReadExtension(&r)
		h.config.Spread = rules.ReadSpread(&r)
	}
	return h, r.Err
}

// changedRow is the present state of a member. A removed one has only its name.
type changedRow struct {
	board.Entry
	isRemoved bool
}

func (c *changedRow) appendTo(data []byte) []byte {
	data = wire.AppendFlag(data, c.isRemoved)
	if c.isRemoved {
		return wire.AppendBytes(data, c.Member)
	}
	return sets.AppendMember(data, c.Entry)
}

func decodeChunkRows(changedRows, walkedRows []byte, fields int) (changed []changedRow, walked []board.Entry, err error) {
	r := wire.Reader{Data: changedRows}
	for len(r.Data) > 0 {
		if r.Flag() {
			changed = append(changed, changedRow{board.Entry{Member: r.Bytes()}, true})
		} else {
			changed = append(changed, changedRow{Entry: sets.ReadRow(&r, fields)})
		}
	}
	for r.Data = walkedRows; len(r.Data) > 0; {
		walked = append(walked, sets.ReadRow(&r, fields))
	}
	return changed, walked, r.Err
}

// runStage answers with the number of the part's rows, or with -1 if its group is ahead of the head's in the shared changes.
func runStage(ctx *command.Context, args [][]byte) error {
	header, err := decodeStageHeader(args[2])
	if err != nil {
		return err
	}
	space, key := ctx.Space, ctx.Space.Find(ctx.DB, args[1])
	isNew, err := header.check(sets.Config(&key).Spread)
	if err != nil {
		return err
	}
	if !isNew {
		header.config = *sets.Config(&key)
	}
	changed, walked, err := decodeChunkRows(args[3], args[4], int(header.config.Format.Len))
	if err != nil {
		return err
	}
	// A group that is behind would later erase a row that was written after the erasure. One that is ahead has done its sweep already.
	state := shared.Read(space)
	erased, isKnown := command.ErasedSince(space, header.sharedNumber, part.Visible(args[1]))
	if !state.IsSettled() || state.Number < header.sharedNumber || !isKnown {
		return errStageBehind
	}
	feed.Silently(space, func() {
		if isNew {
			leaderboard.StartPart(&key, header.config)
		}
		stageRows(&key, changed, walked, erased)
		staged := header.config.Spread.With(rules.Dormant)
		staged.Staged, staged.SharedNumber = header.number, header.sharedNumber
		sets.SetSpread(&key, staged)
	})
	if state.Number > header.sharedNumber {
		ctx.Out.Int(-1)
	} else {
		ctx.Out.Int(sets.CountRows(&key))
	}
	return nil
}

// check takes the state of the part, which is nil if it is missing, and reports whether the chunk starts it anew.
func (h *stageHeader) check(found *rules.Spread) (isNew bool, err error) {
	isNew = found == nil || found.Version < h.version
	switch {
	case found != nil && (found.Phase != rules.Dormant || found.Version > h.version):
		return false, errCopyOutdated
	case isNew && h.confirmed > 0, !isNew && found.Staged < h.confirmed:
		return false, errPartLost
	case !isNew && found.Staged >= h.number:
		return false, errStageLate
	}
	return isNew, nil
}

func stageRows(key *keyspace.Key, changed []changedRow, walked []board.Entry, erased map[string]bool) {
	for _, row := range changed {
		if row.isRemoved || erased[string(row.Member)] {
			leaderboard.UnstageRow(key, row.Member)
		} else {
			leaderboard.StageRow(key, row.Entry)
		}
	}
	leaderboard.StageRows(key, slices.DeleteFunc(walked, func(entry board.Entry) bool { return erased[string(entry.Member)] }))
}

// finishCopy must be called when a dormant part has begun to serve. A ban that has reached only the
// dormant part has raised no event there, and will raise none at the head, which is empty by now.
func (x *executor) finishCopy(key *keyspace.Key) {
	spread := sets.Config(key).Spread
	if spread.Staged == 0 {
		return
	}
	if command.MayHaveSweptSince(x.ctx.Space, spread.SharedNumber) {
		feed.MarkStale(key)
	}
	finished := spread.With(spread.Phase)
	finished.Staged, finished.SharedNumber = 0, 0
	sets.SetSpread(key, finished)
}
