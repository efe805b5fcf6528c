package shared

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/reply"
	"rankd/engine"
	"rankd/engine/resp"
)

// Change is a call that must hold in every group.
type Change struct {
	Args         [][]byte
	UsersVersion int // is that of the users against which the call has been checked
	Grows        bool
}

const (
	// spreadTimeout is how long a change waits for a group that seems to be up. It covers that group's wait for a silent node.
	spreadTimeout = 4 * time.Second
	// moveTimeout is how long a change waits while slot 0 is between two groups.
	moveTimeout = 3 * time.Second
	// maxSentBytes is above the limits of the commands, which give their own errors.
	maxSentBytes = 5 << 20
)

// ErrUsersChanged says that nothing was done. The caller should catch up, check the call again, and repeat it.
const ErrUsersChanged = reply.Error(engine.SharedUsersChanged)

const errNotHome = reply.Error(engine.SharedNotHome)

// Make has the home make a change, and returns the encoded reply once every group that is up has it. Its errors are replies.
func (s *Settings) Make(ctx context.Context, change Change) ([]byte, error) {
	if resp.ArgsBytes(change.Args) > maxSentBytes {
		return nil, reply.Error("ERR the command is too large to send to every group")
	}
	for deadline := time.Now().Add(moveTimeout); ; {
		answer, err := s.askHome(ctx, change)
		if err == nil && resp.Is(change.Args[0], "lb.ban") {
			// This node checks a ZADD for several parts against its own copy of the bans. If this fails, the parts still check.
			_ = s.node.CatchUp()
		}
		if !errors.Is(err, errNotHome) || time.Now().After(deadline) || !groups.Sleep(ctx, retryInterval/10) {
			return answer, err
		}
		refreshCtx, cancel := context.WithTimeout(ctx, askTimeout)
		s.groups.Refresh(refreshCtx)
		cancel()
	}
}

// findHome returns "" if there is none for now. A node that has started while the home is down may never have
// heard who owns slot 0. The owner is then a group that has not answered, and asking that gives the right error.
func findHome(view *groups.View) string {
	if view == nil {
		return ""
	}
	if home := view.Home(); home != nil {
		return home.Name
	}
	for _, group := range view.Groups {
		if group.Down || group.Leader.ID == "" {
			return group.Name
		}
	}
	return ""
}

func (s *Settings) askHome(ctx context.Context, change Change) ([]byte, error) {
	view := s.groups.CurrentView()
	home := findHome(view)
	if home == "" {
		return nil, errNotHome
	}
	answer, err := orderMethod.Ask(ctx, s.groups, home, change)
	if down, isDown := errors.AsType[*groups.DownError](err); isDown {
		return nil, reply.Errorf("%v; it has slot 0, so users, bans, templates and other settings cannot change", down)
	} else if groups.IsNotDone(err) && err != nil {
		return nil, reply.Errorf("TRYAGAIN the change was not made, because the group %s did not take it: %v", home, err)
	} else if err != nil {
		return nil, reply.Errorf("UNKNOWN the change may or may not have been made, because the group %s did not answer: %v", home, err)
	}
	if message, failed := bytes.CutPrefix(answer, []byte("-")); failed {
		return nil, reply.Error(bytes.TrimSpace(message))
	}
	return answer, nil
}

// order runs on the home's leader. It answers with a reply, because an error would say that nothing was done.
func (s *Settings) order(ctx context.Context, _ groups.Caller, change Change) ([]byte, error) {
	refuse := func(message string) ([]byte, error) { return []byte("-" + message), nil }
	if refusal := s.node.GrowthRefusal(); change.Grows && refusal != "" {
		return refuse(refusal)
	}
	if !s.mayOrder(ctx) {
		return refuse(engine.SharedNotHome)
	}
	answer, err := s.groups.Log(engine.OrderSharedCall(change.UsersVersion, change.Args))
	if err != nil {
		return refuse(err.Error())
	}
	if !s.isLeader() {
		_ = s.node.CatchUp() // The call has gone to a later leader. If this fails, that leader spreads the change by itself.
	}
	view := s.groups.View()
	s.spread(ctx, view.Groups, 0)
	// An erased name should be in no group's data by the time of the reply, because a SAVE may follow.
	if resp.Is(change.Args[0], "lb.erase") {
		s.remind(ctx, view)
	}
	return answer, nil
}

// mayOrder asks all groups once after slot 0 has come, because it may have come by a restore or an adoption
// instead of a move. No number may be given out that another group has used.
func (s *Settings) mayOrder(ctx context.Context) bool {
	table := s.engine.Slots()
	if table == nil || !table.Serves(0) || !s.IsCurrent() {
		return false
	}
	if epoch := int64(table.Claims.Of(0).Epoch); s.homeEpoch.Load() != epoch {
		if _, err := s.refresh(ctx, groups.Caller{}, refreshQuery{AsksAll: true}); err != nil {
			return false
		}
		s.homeEpoch.Store(epoch)
	}
	return true
}

// spread brings some groups to this one's number, and has them drop the changes up to another.
func (s *Settings) spread(ctx context.Context, told []*groups.Group, trim int) {
	ctx, cancel := context.WithTimeout(ctx, spreadTimeout)
	defer cancel()
	query := followQuery{Group: s.engine.Slots().Group, Number: s.engine.SharedState().Number, Trim: trim}
	answers := followMethod.AskEach(ctx, s.groups, told, query)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, answer := range answers {
		if old := s.known[answer.Group.ID]; answer.Err == nil {
			s.known[answer.Group.ID] = progress{max(old.number, answer.Value.Number), max(old.trimmed, answer.Value.Trimmed)}
		}
	}
}

func (s *Settings) lowestNumber(view *groups.View) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	lowest := math.MaxInt
	for _, group := range view.Groups {
		lowest = min(lowest, s.known[group.ID].number)
	}
	return lowest
}

// remind does nothing unless this group is the home. It calls no group that has nothing to do.
func (s *Settings) remind(ctx context.Context, view *groups.View) {
	if table := s.engine.Slots(); table == nil || !table.Serves(0) {
		return
	}
	number, lowest := s.engine.SharedState().Number, s.lowestNumber(view)
	s.mu.Lock()
	if len(s.known) > len(view.Groups) {
		maps.DeleteFunc(s.known, func(id string, _ progress) bool {
			return !slices.ContainsFunc(view.Groups, func(group *groups.Group) bool { return group.ID == id })
		})
	}
	behind := slices.DeleteFunc(slices.Clone(view.Groups), func(group *groups.Group) bool {
		known := s.known[group.ID]
		return group.Down || known.number >= number && known.trimmed >= lowest
	})
	s.mu.Unlock()
	if len(behind) > 0 {
		s.spread(ctx, behind, lowest)
	}
}
