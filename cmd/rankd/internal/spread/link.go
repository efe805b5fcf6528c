package spread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/tidwall/redcon"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/router"
	"rankd/engine"
	"rankd/engine/resp"
)

// link is the engine.SpreadLink of a Driver.
type link struct{ *Driver }

func newWriter(resp3 bool) *resp.Writer { return &resp.Writer{RESP3: resp3, LimitBytes: math.MaxInt32} }

func (l link) Run(calls *engine.Request) {
	request := &router.Request{Verbatim: true}
	request.Out = calls.Out
	l.router.RunAll(request, slices.Clone(calls.Calls))
}

// runEach is the runCalls of a link.
func runEach(l engine.SpreadLink, calls []engine.Call) (replies [][]byte) {
	request := engine.Request{Calls: calls, Out: newWriter(false)}
	l.Run(&request)
	for rest := request.Out.Buffer; len(replies) < len(calls); {
		n, _ := redcon.ReadNextRESP(rest)
		replies, rest = append(replies, rest[:n]), rest[n:]
	}
	return replies
}

func (d *Driver) ownerOf(n int) (*groups.Group, error) {
	if owner := d.groups.CurrentView().Owner(n); owner != nil {
		return owner, nil
	}
	return nil, fmt.Errorf("CLUSTERDOWN no group is known to serve the slot %d", n)
}

func (l link) Reach(slots []uint16) error {
	for _, n := range slots {
		owner, err := l.ownerOf(int(n))
		if err != nil {
			return err
		}
		if owner.Down {
			return &groups.DownError{Group: owner.Name}
		}
	}
	return nil
}

func (l link) Place(parts int) ([]uint16, error) {
	var owned [][]int
	for _, group := range l.groups.CurrentView().Groups {
		if !group.Leaving {
			owned = append(owned, slices.Collect(group.Slots.All()))
		}
	}
	return placeEvenly(owned, parts, rand.IntN)
}

// placeEvenly deals parts to the groups in turn, given the slots of each. It starts with any group, so that
// the remainders of many boards even out. It changes the lists.
func placeEvenly(owned [][]int, parts int, random func(n int) int) (slots []uint16, err error) {
	for turn := random(max(1, len(owned))); len(slots) < parts; turn++ {
		owned = slices.DeleteFunc(owned, func(free []int) bool { return len(free) == 0 })
		if len(owned) == 0 {
			return nil, fmt.Errorf("CLUSTERDOWN the groups are known to serve fewer than %d slots", parts)
		}
		free := &owned[turn%len(owned)]
		i, last := random(len(*free)), len(*free)-1
		slots = append(slots, uint16((*free)[i]))
		(*free)[i], *free = (*free)[last], (*free)[:last]
	}
	return slots, nil
}

var errCopyLeft = errors.New("UNKNOWN another leader goes on spreading the board")

func (l link) Copy(board []byte) error {
	leading := l.groups.Leading()
	if leading == nil {
		return errCopyLeft
	}
	ctx, cancel := context.WithCancel(leading)
	defer cancel()
	defer context.AfterFunc(l.lifetime, cancel)()
	err := copyRows(ctx, l.engine, func(calls []engine.Call) [][]byte { return runEach(l, calls) }, board)
	if err != nil && (errors.Is(err, errHeadMoved) || ctx.Err() != nil) {
		return errCopyLeft
	}
	if err != nil {
		l.logger.Warn("a board could not be spread", "board", string(board), "error", err)
	}
	return err
}

// prepareMethod answers with an error reply, or with nothing once the results are ready.
var prepareMethod = groups.Method[[]sentCall, string]("spread.prepare")

func (l link) Prepare(calls []engine.Call) error {
	byGroup := map[string][]sentCall{}
	for _, call := range calls {
		owner, err := l.ownerOf(call.Slot())
		if err != nil {
			return err
		}
		byGroup[owner.Name] = append(byGroup[owner.Name], sentCall{call.Command.Name, call.Args})
	}
	refusals := make(chan string, len(byGroup))
	for group, share := range byGroup {
		go func() {
			refusal, _ := prepareMethod.Ask(l.lifetime, l.groups, group, share) // A group without results only applies the change more slowly.
			refusals <- refusal
		}()
	}
	refusal := ""
	for range byGroup {
		refusal = cmp.Or(refusal, <-refusals)
	}
	if refusal != "" {
		return errors.New(refusal)
	}
	return nil
}

func (d *Driver) answerPrepare(_ context.Context, _ groups.Caller, share []sentCall) (refusal string, err error) {
	calls := make([]engine.Call, len(share))
	for i, sent := range share {
		if calls[i], err = d.decode(sent); err != nil {
			return "", err
		}
	}
	if err := d.protocol.Admit(calls); err != nil {
		return err.Error(), nil //nolint:nilerr // A refusal is an answer, and an error would say that the call has failed.
	}
	var precomputing sync.WaitGroup
	for _, call := range calls { // The node bounds the results that it builds at once.
		precomputing.Go(func() { d.node.Precompute(0, call) })
	}
	precomputing.Wait()
	return "", nil
}

var surveyMethod = groups.Method[[]byte, []byte]("spread.survey")

func (l link) Survey(board []byte) (answers [][]byte, err error) {
	asked := slices.DeleteFunc(slices.Clone(l.groups.CurrentView().Groups), func(group *groups.Group) bool { return group.Slots.Len() == 0 })
	for _, outcome := range surveyMethod.AskEach(l.lifetime, l.groups, asked, board) {
		answers, err = append(answers, outcome.Value), cmp.Or(err, asReply(outcome.Err))
	}
	return answers, err
}

func (d *Driver) answerSurvey(_ context.Context, _ groups.Caller, board []byte) ([]byte, error) {
	if err := d.node.CatchUp(); err != nil {
		return nil, err
	}
	if table := d.engine.Slots(); table == nil || table.Paused {
		return nil, errors.New("a group is comparing its slots with the other groups'")
	}
	return d.protocol.Describe(board), nil
}
