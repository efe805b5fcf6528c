package router

import (
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

// gatherer answers a command that covers all groups. It writes the reply, or returns an error to send instead.
type gatherer func(g *gathering) error

// gathering is one call of such a command. It has a goroutine that may block.
type gathering struct {
	router   *Router
	request  *Request
	call     *engine.Call
	deadline time.Time
	replies  []*groupReply // all that hold memory
}

// groupReply is one group's reply.
type groupReply struct {
	group   *groups.Group
	quota   quota
	reign   uint64
	failure error
	served  slot.Set // the slots that the reply covers
	reply   []byte
}

// answerForAllGroups answers the request's first call.
func (r *Router) answerForAllGroups(request *Request, gather gatherer) {
	g := gathering{router: r, request: request, call: &request.Calls[0], deadline: time.Now().Add(patience)}
	start := len(request.Out.Buffer)
	if request.Declined != "" {
		request.Out.Error(request.Declined)
	} else if err := gather(&g); err != nil {
		request.Out.Rewind(start)
		request.Out.Error(err.Error())
	}
	g.dropReplies()
	if !request.hasReplied && request.IsPipeline && request.Declined == "" {
		request.guardFirstReply(start, func() bool { return anyWrites(request.Calls[1:]) })
	}
	request.hasReplied = true
	request.report(g.call, start)
}

func (g *gathering) dropReplies() {
	for _, s := range g.replies {
		s.quota.Set(0)
	}
	g.replies = nil
}

// ask has groups run a call at the same time.
func (g *gathering) ask(asked []*groups.Group, call engine.Call, leaderOnly bool) []*groupReply {
	var asking sync.WaitGroup
	first := len(g.replies)
	for _, group := range asked {
		s := &groupReply{group: group, quota: quota{g.request.Account.NewCharge()}}
		g.replies = append(g.replies, s)
		asking.Go(func() { g.fill(s, call, leaderOnly) })
	}
	asking.Wait()
	return g.replies[first:]
}

func (g *gathering) fill(s *groupReply, call engine.Call, leaderOnly bool) {
	from := g.request
	out := resp.Writer{RESP3: from.Out.RESP3, LimitBytes: from.Out.LimitBytes, Quota: &s.quota}
	request := &Request{Account: from.Account}
	request.Out, request.User, request.MaxLag, request.DB = &out, from.User, from.MaxLag, from.DB
	request.Calls = []engine.Call{engine.CoveringCall(call)}
	g.router.runAt(address{group: s.group.Name, leaderOnly: leaderOnly}, request)
	s.reign, s.reply = request.reign, out.Buffer
	if !isError(s.reply) {
		var served []byte
		_, items := cutHeader(s.reply)
		served, s.reply = cutString(items)
		s.failure = s.served.UnmarshalText(served)
	}
	if isError(s.reply) {
		s.failure = errors.New(errorText(s.reply))
	}
}

// ownersOf lists the groups that are thought to own any of the slots. It fails if one of them is down.
func (g *gathering) ownersOf(slots slot.Set, view *groups.View) (owners []*groups.Group, err error) {
	for _, group := range view.Groups {
		switch {
		case group.Slots.Intersect(slots) == slot.Set{}:
		case group.Down && (!group.IsLocal || g.router.needsLeader(g.call, g.request.MaxLag)):
			return nil, errors.New(errDown(group))
		default:
			owners = append(owners, group)
		}
	}
	return owners, nil
}

// untilSettled repeats an attempt for as long as moving slots spoil it.
func (g *gathering) untilSettled(attempt func(*groups.View) (isSettled bool, err error)) error {
	const longestPause = 50 * time.Millisecond // The end of a freeze in another group changes no view.
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		changed := g.router.groups.Changed()
		if isSettled, err := attempt(g.router.groups.View()); isSettled || err != nil {
			return err
		}
		if time.Now().After(g.deadline) {
			return errors.New(errSlotsMove)
		}
		g.dropReplies()
		g.router.refreshView()
		select {
		case <-changed:
		case <-time.After(pause):
		}
	}
}

var allSlots = slot.Range(0, slot.Count-1)

// readAll returns replies that together cover each slot exactly once.
func (g *gathering) readAll(call engine.Call) (replies []*groupReply, err error) {
	err = g.untilSettled(func(view *groups.View) (bool, error) {
		owners, err := g.ownersOf(allSlots, view)
		if err != nil {
			return false, err
		}
		replies = g.ask(owners, call, false)
		var covered slot.Set
		total := 0
		for _, s := range replies {
			if s.failure != nil {
				return false, s.failure
			}
			covered, total = covered.Union(s.served), total+s.served.Len()
		}
		return covered == allSlots && total == slot.Count, nil
	})
	return replies, err
}

func sumOfHeaders(replies []*groupReply) (sum int) {
	for _, s := range replies {
		n, _ := cutHeader(s.reply)
		sum += n
	}
	return sum
}

func countKeys(g *gathering) error {
	replies, err := g.readAll(*g.call)
	if err == nil {
		g.request.Out.Int(sumOfHeaders(replies))
	}
	return err
}

func listKeys(g *gathering) error {
	replies, err := g.readAll(*g.call)
	if err != nil {
		return err
	}
	pieces := [][]byte{arrayHeader(sumOfHeaders(replies))}
	for _, s := range replies {
		_, names := cutHeader(s.reply)
		pieces = append(pieces, names)
	}
	g.request.AddReply(g.call, pieces...)
	return nil
}

// pickKey gives each key the same chance, by picking a group in proportion to its keys.
func pickKey(g *gathering) error {
	count := engine.Call{Command: g.router.dbsize, Args: [][]byte{[]byte("dbsize")}}
	return g.untilSettled(func(*groups.View) (bool, error) {
		replies, err := g.withoutUser().readAll(count)
		total := sumOfHeaders(replies)
		if err != nil || total == 0 {
			g.request.Out.Null()
			return true, err
		}
		for n := rand.IntN(total); ; replies = replies[1:] {
			keys, _ := cutHeader(replies[0].reply)
			n -= keys
			if n < 0 {
				break
			}
		}
		picked := g.ask([]*groups.Group{replies[0].group}, *g.call, false)[0]
		if picked.failure != nil || picked.reply[0] != '$' || picked.reply[1] == '-' { // The group has lost its keys since.
			return false, picked.failure
		}
		g.request.AddReply(g.call, picked.reply)
		return true, nil
	})
}

// withoutUser returns a gathering for a small call that the client's user need not have the right to make.
func (g *gathering) withoutUser() *gathering {
	request := new(Request)
	request.Out, request.MaxLag = g.request.Out, g.request.MaxLag
	return &gathering{router: g.router, request: request, call: g.call, deadline: g.deadline}
}

// flushKeys goes on until each slot has been emptied by a group that served it.
func flushKeys(g *gathering) error {
	left, mayHaveEffect := allSlots, false
	err := g.untilSettled(func(view *groups.View) (bool, error) {
		owners, err := g.ownersOf(left, view)
		for _, s := range g.ask(owners, *g.call, false) {
			g.request.noteWriteTo(s.group)
			mayHaveEffect = mayHaveEffect || s.failure == nil || isUnknown(s.failure.Error())
			if s.failure == nil {
				left = left.Without(s.served)
			} else if err == nil {
				err = s.failure
			}
		}
		return left == slot.Set{}, err
	})
	if err != nil && mayHaveEffect {
		return errors.New(errPartlyDone + err.Error())
	}
	g.request.Out.OK()
	return err
}

// rewindClocks asks every group, since a move carries a wrong log time to its target. It answers with the largest step back.
func rewindClocks(g *gathering) error {
	largest := 0
	var failure string
	for _, group := range g.router.groups.View().Groups {
		request := new(Request)
		request.Out, request.User, request.Calls = new(resp.Writer), g.request.User, []engine.Call{*g.call}
		g.router.RunOn(group.Name, request)
		if text := errorText(request.Out.Buffer); text != "" && failure == "" {
			failure = "ERR not every group has rewound its clock; " + group.Name + " says: " + text
		}
		aheadBy, _ := cutHeader(request.Out.Buffer)
		largest = max(largest, aheadBy)
	}
	if failure != "" {
		return errors.New(failure)
	}
	g.request.Out.Int(largest)
	return nil
}
