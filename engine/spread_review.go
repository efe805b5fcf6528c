package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
)

// A head and its parts can disagree for good only after a deadline, an abandoned copy, or the loss of a group's
// data. Each group therefore compares its parts with their heads now and then. Rows are dropped only if their board
// has expired, or a later board has its name. A missing head alone proves nothing, and is rebuilt.

var (
	adoptStep   = newSpreadStep("spread.adopt", command.Upkeep, adoptPart)
	realignStep = newSpreadStep("spread.realign", command.Upkeep, realignHead)
)

// headlessGraceMillis is how long a head must stay missing before it is rebuilt. A FLUSHALL reaches the groups one by one.
const headlessGraceMillis = 5000

type adoption struct {
	Part      sentConfig
	MayCreate bool `json:",omitzero"`
}

// adoptPart gives a head that is missing or out of date the state of a part, and has that published to all of them.
func adoptPart(_ *executor, head keyspace.Key, a *adoption) (isAdopted bool) {
	old, config := sets.Config(&head), a.Part.BoardConfig
	from, version := config.Spread, 0
	switch {
	case !head.Exists() && a.MayCreate:
	case old.Spread.IsSpreadHead() && old.Spread.Layout.ID == from.Layout.ID && old.Spread.Phase != rules.Deleting && isAhead(from, old.Spread):
		version, config.Archived = old.Spread.Version, old.Archived
	default:
		return false
	}
	config.Spread = &rules.Spread{
		Layout: from.Layout, Phase: rules.Publishing, Version: max(version, attemptOf(from)) + 1, TieOffset: from.TieOffset,
		OldTokensEnd: from.OldTokensEnd, Note: string(encodeJSON(&headNote{Committed: from.Version, Rebuilt: true})),
	}
	sets.SetConfig(&head, config)
	leaderboard.HoldDeadline(&head, from.Deadline)
	leaderboard.RelistArchives(&head)
	if prefix, isArchive := rules.CutSeason(head.Name()); isArchive {
		untagged, _ := leaderboard.UntaggedBoard(head.Space(), prefix)
		for _, name := range [][]byte{prefix, untagged} {
			if board := head.Space().Find(head.DB(), name); sets.Config(&board).Spread.IsSpreadHead() {
				leaderboard.RelistArchives(&board)
			}
		}
	}
	feed.MarkStale(&head)
	return true
}

// realignHead has a settled head published again, for a part that has come from an old backup.
func realignHead(_ *executor, head keyspace.Key, ref *headRef) (isTaken bool) {
	if !ref.matches(&head, rules.Settled) {
		return false
	}
	enterPhase(&head, rules.Publishing, 1, headNote{Committed: noteOf(sets.Config(&head).Spread).Committed})
	feed.MarkStale(&head)
	return true
}

// Describe encodes the states in which this group's parts of the boards of one name are, for SpreadLink.Survey.
func (d *SpreadDriver) Describe(board []byte) []byte {
	d.engine.mu.RLock()
	defer d.engine.mu.RUnlock()
	var states []sentConfig
	for key := range d.engine.space.SpreadKeysOf(board) {
		states = appendPartState(states, key)
	}
	return encodeJSON(&states)
}

// appendPartState adds the state of a key that is a part, unless the list has it already.
func appendPartState(states []sentConfig, key *keyspace.Key) []sentConfig {
	config := sets.Config(key)
	isSame := func(other sentConfig) bool {
		a, b := config.Spread, other.Spread
		return a.Layout.ID == b.Layout.ID && a.Phase == b.Phase && a.Version == b.Version && a.Note == b.Note
	}
	if !config.Spread.IsPart || slices.ContainsFunc(states, isSame) {
		return states
	}
	return append(states, *sentConfigOf(key))
}

func (t *spreadTask) survey(board []byte) (states []sentConfig, err error) {
	answers, err := t.link.Survey(board)
	for _, answer := range answers {
		var some []sentConfig
		err = cmp.Or(err, json.Unmarshal(answer, &some))
		states = append(states, some...)
	}
	return states, err
}

// newestParts returns for each layout, by ID, the state that a head should take: that of the latest commit, with
// the latest attempt that any part has seen. It is dormant only if all parts are.
func newestParts(states []sentConfig) map[uint64]*sentConfig {
	newest := map[uint64]*sentConfig{}
	for _, state := range states {
		own, other := state.Spread, newest[state.Spread.Layout.ID]
		switch {
		case other == nil || other.Spread.Phase == rules.Dormant:
			newest[own.Layout.ID] = &state
		case own.Phase != rules.Dormant:
			attempt := max(attemptOf(own), attemptOf(other.Spread))
			if own.Version > other.Spread.Version {
				*other = state
			}
			other.Spread = other.Spread.With(rules.Serving)
			other.Spread.Note = strconv.Itoa(attempt)
		}
	}
	return newest
}

func isLive(state *sentConfig, now int) bool {
	return state.Spread.Phase != rules.Dormant && (state.Spread.Deadline == 0 || state.Spread.Deadline >= now)
}

// newestLivePart returns the state from which a missing head would be rebuilt, or nil.
func (t *spreadTask) newestLivePart(board []byte, now int) (found *sentConfig, err error) {
	states, err := t.survey(board)
	return newestLiveState(states, now), err
}

func newestLiveState(states []sentConfig, now int) (found *sentConfig) {
	for id, state := range newestParts(states) {
		if isLive(state, now) && (found == nil || id > found.Spread.Layout.ID) {
			found = state
		}
	}
	return found
}

// rebuildIfLost reports whether it has made a head for parts that had none.
func (t *spreadTask) rebuildIfLost(board []byte) (isRebuilt bool) {
	head, err := inspectStep.ask(t, board, struct{}{})
	if err != nil || head.Exists {
		return false
	}
	state, err := t.newestLivePart(board, head.Now)
	if err == nil && state != nil {
		isRebuilt, _ = adoptStep.ask(t, board, adoption{Part: *state, MayCreate: true}) // The next check tries again.
	}
	return isRebuilt
}

// CheckParts compares this group's parts with their heads, and mends what it can. The time is in Unix milliseconds. It
// returns the boards that it has rebuilt, and those that it cannot because other keys have their names. One call may run at a time.
func (d *SpreadDriver) CheckParts(now int) (rebuilt, displaced [][]byte, err error) {
	const headsPerRequest = 256
	t, local, headless := &spreadTask{link: d.link}, d.listParts(), map[string]int{}
	var boards [][]byte
	for _, name := range slices.Sorted(maps.Keys(local)) {
		boards = append(boards, []byte(name))
	}
	for some := range slices.Chunk(boards, headsPerRequest) {
		heads, errInspect := inspectStep.askEach(t, some, struct{}{})
		err = cmp.Or(err, errInspect)
		for i, head := range heads {
			board := some[i]
			if !slices.ContainsFunc(local[string(board)], func(state sentConfig) bool { return !head.accountsFor(&state) }) {
				continue
			}
			hasLiveParts, errReview := t.review(board, &head)
			err = cmp.Or(err, errReview)
			since, wasHeadless := d.headless[string(board)]
			switch {
			case !hasLiveParts:
			case head.Exists:
				displaced = append(displaced, board)
			case !wasHeadless:
				headless[string(board)] = now
			case now-since >= headlessGraceMillis && t.rebuildIfLost(board):
				rebuilt = append(rebuilt, board)
			default:
				headless[string(board)] = since
			}
		}
	}
	d.headless = headless
	return rebuilt, displaced, err
}

func (d *SpreadDriver) listParts() map[string][]sentConfig {
	byBoard := map[string][]sentConfig{}
	for key := range d.engine.walkSpreadKeys {
		if name, isPart := part.Parse(key.Name()); isPart {
			byBoard[string(name.Board)] = appendPartState(byBoard[string(name.Board)], key)
		}
	}
	return byBoard
}

// accountsFor reports whether a part in a state needs nothing but what the head's driver will do anyway.
func (h *headState) accountsFor(state *sentConfig) bool {
	head, own := h.spread(), state.Spread
	switch {
	case head == nil || head.Layout.ID != own.Layout.ID:
		return false
	case own.Phase == rules.Dormant:
		return head.Phase != rules.Settled
	case !head.IsSpread() || head.Phase == rules.Deleting:
		return true
	case isAhead(own, head):
		return false
	}
	return head.Phase != rules.Settled || hasFinished(own, head.Version) && own.Version == noteOf(head).Committed &&
		state.Rules == h.Config.Rules && own.Deadline == h.Deadline
}

// review deals with the parts that a head does not account for. It reports whether some have rows to keep, and no head.
func (t *spreadTask) review(board []byte, before *headState) (hasLiveParts bool, err error) {
	states, err := t.survey(board)
	if err != nil {
		return false, err
	}
	// The states tell of a fault only if the head was the same before and after they were read.
	head, err := inspectStep.ask(t, board, struct{}{})
	spread := head.spread()
	if err != nil || head.Exists != before.Exists || head.ref().ID != before.ref().ID ||
		spread != nil && (spread.Version != before.spread().Version || spread.Phase != before.spread().Phase) {
		return false, err
	}
	for id, newest := range newestParts(states) {
		keys := partKeys(board, newest.Spread.Layout)
		var errStep error
		switch {
		case spread != nil && spread.Layout.ID == id:
			errStep = t.mend(board, &head, newest, states)
		case newest.Spread.Phase == rules.Dormant:
			_, errStep = dropStep.askEach(t, keys, drop{DormantUpTo: math.MaxInt})
		case !isLive(newest, head.Now) || spread.IsSpreadHead() && spread.Layout.ID > id:
			_, errStep = dropStep.askEach(t, keys, drop{})
		default:
			hasLiveParts = true
		}
		err = errors.Join(err, errStep)
	}
	return hasLiveParts, err
}

// mend brings a head and its own parts to the later of their states.
func (t *spreadTask) mend(board []byte, head *headState, newest *sentConfig, states []sentConfig) (err error) {
	spread := head.spread()
	for _, state := range states {
		if state.Spread.Layout.ID != spread.Layout.ID || head.accountsFor(&state) {
			continue
		}
		switch {
		case state.Spread.Phase == rules.Dormant:
			_, err = dropStep.askEach(t, partKeys(board, spread.Layout), drop{DormantUpTo: spread.Version})
		case isAhead(newest.Spread, spread):
			_, err = adoptStep.ask(t, board, adoption{Part: *newest})
		default:
			_, err = realignStep.ask(t, board, head.ref())
		}
		return err // The next check sees what is left.
	}
	return nil
}
