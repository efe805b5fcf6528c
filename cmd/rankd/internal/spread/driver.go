// Package spread runs the changes of spread boards: it creates, alters, rotates, loads, expires and deletes them.
// It does the waiting and the I/O for engine.SpreadDriver, which knows the protocol.
package spread

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/router"
	"rankd/engine"
	"rankd/engine/slot"
	"rankd/raftfsm"
)

const (
	// patience is how long a change that was not done is tried again. It is below the 3 s after which common clients give up.
	patience   = 2 * time.Second
	retryPause = 20 * time.Millisecond
	// maxRepeats bounds how often a call that spreads a board follows it to another leader.
	maxRepeats = 4
)

// Driver is one node's part in the changes of spread boards. It is safe for concurrent use.
type Driver struct {
	node     *raftfsm.Node
	engine   *engine.Engine
	groups   *groups.Groups
	router   *router.Router
	logger   *slog.Logger
	protocol *engine.SpreadDriver
	commands map[string]*engine.Command
	locks    boardLocks
	checking sync.Mutex // keeps the checks of parts of two terms apart
	// wake asks for a new search for heads with work. It holds one value.
	wake chan struct{}

	lifetime context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// New must be called before the node recovers. Close must be called before that of the groups.
func New(node *raftfsm.Node, all *groups.Groups, r *router.Router, logger *slog.Logger) *Driver {
	d := &Driver{
		node: node, engine: node.Engine(), groups: all, router: r, logger: logger,
		commands: map[string]*engine.Command{}, wake: make(chan struct{}, 1),
	}
	d.protocol = engine.NewSpreadDriver(d.engine, link{d})
	for _, command := range engine.Commands() {
		d.commands[command.Name] = command
	}
	changeMethod.Handle(all, d.answerChange)
	prepareMethod.Handle(all, d.answerPrepare)
	surveyMethod.Handle(all, d.answerSurvey)
	describeMethod.Handle(all, d.answerDescribe)
	d.lifetime, d.stop = context.WithCancel(context.Background())
	d.running.Go(d.run)
	return d
}

// Close stops this node's work. A change goes on under the next leader.
func (d *Driver) Close() {
	d.stop()
	d.running.Wait()
}

// sentCall is a call as it travels between groups.
type sentCall struct {
	Command string
	Args    [][]byte
}

var errMalformed = errors.New("ERR the call for the driver of spread boards is malformed")

func (d *Driver) decode(sent sentCall) (engine.Call, error) {
	command := d.commands[sent.Command]
	if command == nil || len(sent.Args) < 2 {
		return engine.Call{}, errMalformed
	}
	return engine.Call{Command: command, Args: sent.Args}, nil
}

type change struct {
	sentCall
	User  engine.User
	RESP3 bool
}

// outcome has the error in the answer, because a call between groups that fails must have had no effect.
type outcome struct {
	Reply []byte
	Error string
}

var changeMethod = groups.Method[change, outcome]("spread.change")

// Do takes the only call of a request to the leader of its board's group, and appends the reply.
func (d *Driver) Do(request *engine.Request) {
	call := &request.Calls[0]
	question := change{sentCall{call.Command.Name, call.Args}, request.User, request.Out.RESP3}
	deadline, repeats, mayBeDone := time.Now().Add(patience), 0, false
	for {
		result := d.ask(question)
		code, reason, _ := strings.Cut(result.Error, " ")
		mayRetry := code == "TRYAGAIN" && time.Now().Before(deadline)
		if code == "UNKNOWN" && call.AsksForParts() && repeats < maxRepeats { // Such a call is harmless to repeat, and then waits for the copy.
			deadline, repeats, mayBeDone, mayRetry = time.Now().Add(patience), repeats+1, true, true
		}
		switch {
		case result.Error == "":
			request.AddReply(call, result.Reply)
		case mayRetry && groups.Sleep(d.lifetime, retryPause):
			continue
		case mayBeDone && (code == "TRYAGAIN" || code == "CLUSTERDOWN"):
			request.Out.Error("UNKNOWN the board may yet be spread, though " + reason)
		default:
			request.Out.Error(result.Error)
		}
		return
	}
}

func (d *Driver) ask(question change) outcome {
	owner, err := d.ownerOf(slot.Of(question.Args[1]))
	if err != nil {
		return outcome{Error: err.Error()}
	}
	result, err := changeMethod.Ask(d.lifetime, d.groups, owner.Name, question)
	switch {
	case err == nil:
		return result
	case groups.IsNotDone(err):
		return outcome{Error: asReply(err).Error()}
	}
	return outcome{Error: "UNKNOWN " + err.Error() + "; the command may or may not have been done"}
}

// asReply words the failure of a call between groups that has changed nothing.
func asReply(err error) error {
	if _, isDown := errors.AsType[*groups.DownError](err); isDown || err == nil {
		return err
	}
	return errors.New("TRYAGAIN " + err.Error())
}

func (d *Driver) answerChange(ctx context.Context, _ groups.Caller, question change) (outcome, error) {
	call, err := d.decode(question.sentCall)
	if err != nil {
		return outcome{Error: err.Error()}, nil
	}
	if table := d.engine.Slots(); table == nil || !table.Serves(slot.Of(call.Args[1])) {
		return outcome{}, errors.New("the board's slot is moving to another group; nothing was done")
	}
	if awaitUsers := d.router.Hooks.AwaitUsers; awaitUsers != nil && question.User.Version > d.engine.Users().Version {
		if err := awaitUsers(question.User.Version); err != nil {
			return outcome{}, err
		}
	}
	boards, _ := call.Command.KeysOf(call.Args)
	unlock, isLocked := d.locks.lock(ctx, boards)
	if !isLocked {
		return outcome{}, errors.New("another change of the board is under way; nothing was done")
	}
	defer d.wakeUp() // The change may have moved the next reset, or have been left unfinished.
	defer unlock()
	request := engine.Request{Calls: []engine.Call{call}, User: question.User, Out: newWriter(question.RESP3)}
	reply, err := d.protocol.Change(&request)
	if err != nil {
		return outcome{Error: err.Error()}, nil
	}
	return outcome{Reply: reply}, nil
}

func (d *Driver) wakeUp() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}
