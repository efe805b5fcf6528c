package command

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"strconv"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/shared"
	"rankd/engine/internal/users"
	"rankd/engine/internal/value/feed"
	"rankd/engine/internal/wire"
)

var (
	// ApplyUpdate takes what MakeUpdate has made in another group. It skips an update that does not fit the group's state, so it is harmless to repeat.
	ApplyUpdate = declare("shared.apply", 2, Upkeep, noKeys, applyUpdate, "update", "").planningSeasons(planUpdate).since(2)
	// TrimChanges drops the changes up to a number, which every group has.
	TrimChanges = declare("shared.trim", 2, Upkeep, noKeys, trimChanges, "number", "").since(2)
)

// An update brings a group one step closer to another. A group that is new, or is behind the other's log, first
// copies the settings as of some number, and then the bans page by page. The pages may be of later moments,
// which does no harm, because the changes after that number follow.
type update struct {
	kind     updateKind
	number   int // the group's number before the changes, or else the number of the copy
	from, to int // the cursors before and after a page of bans; for changes, to is the number after them
	users    []byte
	changes  []shared.Change
}

type updateKind int

const (
	laterChanges updateKind = iota
	allSettings
	pageOfBans
	updateKinds
)

// An update's entry takes a few milliseconds, even in a database so small that each ban sweeps it at once.
const maxUpdateChanges, maxUpdateBytes = 1024, 512 << 10

const afterLastBan = math.MaxInt

// MakeUpdate returns nil if this group has nothing for a group of the given state and version of the users.
func MakeUpdate(space *keyspace.Keyspace, other *shared.State, usersVersion int) []byte {
	var u update
	switch state := shared.Read(space); {
	case !state.IsSettled():
		return nil
	case other.IsCopying && other.CopyNumber <= state.Number:
		u = makePageOfBans(space, other)
	case other.IsCopying || other.IsComplete && other.Number >= state.Number:
		return nil
	case other.IsComplete && other.Number >= state.Trimmed:
		u = makeLaterChanges(space, other.Number, state.Number)
	default:
		u = update{kind: allSettings, number: state.Number, changes: settingsAsChanges(space, state.FeedID)}
	}
	if users.Version(space) > usersVersion {
		u.users = users.Encoded(space)
	}
	return u.encode()
}

func makeLaterChanges(space *keyspace.Keyspace, after, latest int) update {
	u, sizeBytes := update{kind: laterChanges, number: after, to: latest}, 0
	for change := range shared.ChangesAfter(space, after) {
		if !u.add(change, &sizeBytes) {
			u.to = change.Number - 1
			break
		}
	}
	return u
}

func makePageOfBans(space *keyspace.Keyspace, other *shared.State) update {
	u, sizeBytes := update{kind: pageOfBans, number: other.CopyNumber, from: other.CopyCursor, to: afterLastBan}, 0
	bans := leaderboard.Bans(space, 0)
	for ban := range bans.Range(bans.CountBelow(float64(u.from), true), bans.Len(), false) {
		if !u.add(shared.Change{Args: [][]byte{[]byte("lb.ban"), ban.Member}, Outcome: int(ban.Score)}, &sizeBytes) {
			u.to = int(ban.Score) - 1
			break
		}
	}
	return u
}

func (u *update) add(change shared.Change, sizeBytes *int) (hasRoom bool) {
	if len(u.changes) == maxUpdateChanges || *sizeBytes >= maxUpdateBytes {
		return false
	}
	u.changes = append(u.changes, change)
	for _, arg := range change.Args {
		*sizeBytes += len(arg)
	}
	return true
}

func settingsAsChanges(space *keyspace.Keyspace, feedID int) (changes []shared.Change) {
	add := func(outcome int, words ...string) {
		change := shared.Change{Outcome: outcome}
		for _, word := range words {
			change.Args = append(change.Args, []byte(word))
		}
		changes = append(changes, change)
	}
	limits := leaderboard.CurrentTokenLimits(space)
	add(0, "lb.tokens", "window", strconv.Itoa(limits.WindowSeconds), "cap", strconv.Itoa(limits.Cap))
	if settings := feed.Describe(space).Settings; settings.IsOn() {
		add(feedID, "lb.feed", "on", "match", string(settings.Pattern), "maxbytes", strconv.Itoa(settings.MaxBytes))
	} else {
		add(feedID, "lb.feed", "off")
	}
	for _, template := range leaderboard.Templates(space, 0) {
		words := append([]string{"lb.template", "set", string(template.Pattern)}, ruleArguments(&template.Rules)...)
		add(0, words...)
	}
	return changes
}

func (u *update) encode() (data []byte) {
	for _, n := range [...]int{int(u.kind), u.number, u.from, u.to} {
		data = wire.AppendInt(data, n)
	}
	data = wire.AppendBytes(data, u.users)
	for i := range u.changes {
		data = u.changes[i].Append(data)
	}
	return data
}

func decodeUpdate(data []byte) (update, error) {
	r := wire.Reader{Data: data}
	u := update{kind: updateKind(r.IntBelow(int(updateKinds))), number: r.Int(), from: r.Int(), to: r.Int(), users: r.Bytes()}
	for len(r.Data) > 0 {
		change := shared.ReadChange(&r)
		if kind, _ := findShared(change.Args); kind == notShared || kind == sharedUsers {
			r.Fail()
		}
		u.changes = append(u.changes, change)
	}
	if r.Err != nil {
		return update{}, Errorf("ERR the update of the shared settings cannot be read: %v", r.Err)
	}
	return u, nil
}

func planUpdate(plan *SeasonPlan, args [][]byte) {
	u, _ := decodeUpdate(args[1]) // The handler reports any error.
	for _, change := range u.changes {
		planSharedCall(plan, change.Args)
	}
}

// applyUpdate keeps what it has done before an error. It is never part of a transaction or a dry run, so nothing expects otherwise.
func applyUpdate(ctx *Context, args [][]byte) error {
	u, err := decodeUpdate(args[1])
	if err != nil || ctx.Space.Slots == nil {
		return cmp.Or[error](err, errSyntax)
	}
	hasLaterUsers, err := users.Adopt(ctx.Space, u.users)
	if err != nil {
		return Errorf("ERR the users of the update cannot be read: %v", err)
	}
	if hasLaterUsers {
		ctx.Runtime.UsersChanged()
	}
	state := shared.Read(ctx.Space)
	switch {
	case u.kind == laterChanges && state.IsSettled() && u.number <= state.Number:
		err = u.applyChanges(ctx, &state)
	case u.kind == allSettings && !state.IsCopying && (!state.IsComplete || u.number > state.Number):
		err = u.applySettings(ctx, &state)
	case u.kind == pageOfBans && state.IsCopying && u.number == state.CopyNumber && u.from == state.CopyCursor:
		u.applyBans(ctx.Space, &state)
	}
	state.Write(ctx.Space)
	ctx.Out.OK()
	return err
}

// applyChanges stops at an erasure that has to wait for a sweep. Any other failure would only recur, so it is reported and passed over.
func (u *update) applyChanges(ctx *Context, state *shared.State) (failure error) {
	for i := range u.changes {
		change := &u.changes[i]
		if change.Number <= state.Number {
			continue
		}
		err := runChange(ctx, change, state)
		if errors.Is(err, leaderboard.ErrTooManyErasures) {
			return err
		}
		failure = cmp.Or(failure, err)
		state.Record(ctx.Space, change)
	}
	state.Number = max(state.Number, u.to)
	return failure
}

func (u *update) applySettings(ctx *Context, state *shared.State) (failure error) {
	var patterns [][]byte
	for _, template := range leaderboard.Templates(ctx.Space, 0) {
		patterns = append(patterns, bytes.Clone(template.Pattern))
	}
	for _, pattern := range patterns {
		leaderboard.DeleteTemplate(ctx.Space, 0, pattern)
	}
	for i := range u.changes {
		failure = cmp.Or(failure, runChange(ctx, &u.changes[i], state))
	}
	state.IsCopying, state.CopyNumber, state.CopyCursor = true, u.number, 0
	return failure
}

func (u *update) applyBans(space *keyspace.Keyspace, state *shared.State) {
	isListed := map[string]bool{}
	for _, change := range u.changes {
		isListed[string(change.Args[1])] = true
	}
	var lifted [][]byte
	bans := leaderboard.Bans(space, 0)
	from := bans.CountBelow(float64(u.from), true)
	for ban := range bans.Range(from, max(from, bans.CountBelow(float64(u.to), true)), false) {
		if !isListed[string(ban.Member)] {
			lifted = append(lifted, bytes.Clone(ban.Member))
		}
	}
	for _, member := range lifted {
		leaderboard.Unban(space, 0, member)
	}
	for _, change := range u.changes {
		leaderboard.BanAt(space, change.Args[1], change.Outcome)
	}
	state.CopyCursor = u.to
	if u.to == afterLastBan {
		state.Trim(space, u.number)
		state.Number, state.IsComplete = u.number, true
		state.IsCopying, state.CopyNumber, state.CopyCursor = false, 0, 0
	}
}

func runChange(ctx *Context, change *shared.Change, state *shared.State) error {
	kind, run := findShared(change.Args)
	if kind == sharedBan {
		leaderboard.BanAt(ctx.Space, change.Args[1], change.Outcome)
		return nil
	}
	if kind == sharedFeed && change.Outcome != state.FeedID {
		feed.Configure(ctx.Space, feed.Settings{})
		state.FeedID = change.Outcome
	}
	defer ctx.Out.Rewind(len(ctx.Out.Buffer))
	return run(ctx, change.Args)
}

func trimChanges(ctx *Context, args [][]byte) error {
	number, err := parseInt(args[1])
	if state := shared.Read(ctx.Space); err == nil && state.IsComplete {
		state.Trim(ctx.Space, min(number, state.Number))
		state.Write(ctx.Space)
	}
	ctx.Out.OK()
	return err
}
