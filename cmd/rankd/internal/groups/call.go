package groups

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"rankd/raftfsm"
)

// Refusal is the failure of a call that certainly had no effect.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(format string, args ...any) error { return &Refusal{Reason: fmt.Sprintf(format, args...)} }

// DownError says that a call had no effect, because no leader of its group took it. Its text is an error reply.
type DownError struct{ Group string }

func (e *DownError) Error() string {
	return "CLUSTERDOWN the group " + e.Group + " is down, or this node cannot reach its leader"
}

// IsNotDone reports whether an error of this package says that the call certainly had no effect.
func IsNotDone(err error) bool {
	_, refused := errors.AsType[*Refusal](err)
	_, down := errors.AsType[*DownError](err)
	return refused || down
}

// errNotTaken means that a node has turned a call away before any handler saw it, so another attempt is safe.
var errNotTaken = errors.New("the node did not take the call")

// destination is a group's leader.
type destination struct {
	groupID string
	node    Node
	calls   context.Context // ends when calls to this leader are in vain
}

// withLeader repeats an attempt for as long as it returns errNotTaken and an election may be the reason.
func (g *Groups) withLeader(ctx context.Context, group string, attempt func(destination) error) error {
	for deadline := time.Now().Add(leaderTimeout); ; {
		changed := g.Changed()
		to, err := g.destinationOf(group)
		if err != nil {
			return err
		}
		if to.node.ID != "" {
			if err := attempt(to); !errors.Is(err, errNotTaken) {
				return err
			}
		}
		if time.Now().After(deadline) {
			return &DownError{Group: group}
		}
		select {
		case <-changed:
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return refuse("no leader of the group %s took the call in time", group)
		}
	}
}

func (g *Groups) destinationOf(group string) (destination, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch p := g.peerOf(group); {
	case p == nil || g.name == "":
		return destination{}, errNoSuchGroup(group)
	case p.down || g.lifetime.Err() != nil:
		return destination{}, &DownError{Group: group}
	case p == g.own:
		return destination{g.id, p.leader, p.calls}, nil
	default:
		return destination{p.id, p.leader, p.calls}, nil
	}
}

// Call sends a body to a handler on a group's leader. It waits through an election, fails at once if the group is
// down, and ends if the leader hangs or is replaced. Unless IsNotDone holds for the error, the call may have had its effect.
func (g *Groups) Call(ctx context.Context, group, method string, body []byte) (answer []byte, err error) {
	err = g.withLeader(ctx, group, func(to destination) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(to.calls, cancel)()
		if to.node.ID == g.self.ID {
			answer, err = g.callSelf(ctx, method, body)
		} else {
			answer, err = g.callAt(ctx, to.node.RaftAddress, to.groupID, method, body)
		}
		if err != nil && !IsNotDone(err) && !errors.Is(err, errNotTaken) {
			if to.calls.Err() != nil {
				return fmt.Errorf("the leader of the group %s was lost or replaced before it answered", group)
			}
			return fmt.Errorf("the leader of the group %s did not answer: %w", group, err)
		}
		return err
	})
	return answer, err
}

func (g *Groups) callAt(ctx context.Context, address, groupID, method string, body []byte) ([]byte, error) {
	answer, err := g.node.CallGroup(ctx, address, g.label(groupID, method), body)
	if raftfsm.IsRefusal(err) {
		return nil, classifyRefusal(err)
	}
	return answer, err
}

func (g *Groups) callSelf(ctx context.Context, method string, body []byte) ([]byte, error) {
	answer, err := service{g}.Admit(g.label(g.Local().ID, method))
	if err == nil {
		body, err = answer(ctx, body)
	}
	if err != nil {
		return nil, classifyRefusal(err)
	}
	return body, nil
}

// classifyRefusal tells a final refusal from one that another attempt may overcome.
func classifyRefusal(err error) error {
	if reason, isFinal := strings.CutPrefix(err.Error(), finalPrefix); isFinal {
		return &Refusal{Reason: reason}
	}
	return fmt.Errorf("%w: %w", errNotTaken, err)
}

// Dial opens a stream to a handler on a group's leader, and waits as Call does. IsNotDone holds for its error. The stream is closed soon
// after that leader is replaced, and when the group goes down. A write ignores deadlines, and fails after 10 s without progress.
func (g *Groups) Dial(ctx context.Context, group, method string) (conn net.Conn, err error) {
	err = g.withLeader(ctx, group, func(to destination) error {
		label := g.label(to.groupID, method)
		if to.node.ID != g.self.ID {
			conn, err = g.node.DialGroup(ctx, to.node.RaftAddress, label)
		} else {
			var serve func(net.Conn)
			if serve, err = (service{g}).AdmitStream(label); err == nil {
				var accepted net.Conn
				conn, accepted = net.Pipe()
				go serve(accepted)
			}
		}
		if err != nil {
			return classifyRefusal(err)
		}
		conn = closeWith(to.calls, conn)
		return nil
	})
	return conn, err
}

// boundConn is a connection that is closed when a context ends.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func closeWith(ctx context.Context, conn net.Conn) net.Conn {
	return &boundConn{conn, context.AfterFunc(ctx, func() { _ = conn.Close() })}
}

func (c *boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// Method is a call whose question and answer travel as JSON. Its value is its name.
type Method[Question, Answer any] string

// Handle is like Groups.Handle.
func (m Method[Question, Answer]) Handle(g *Groups, answer func(context.Context, Caller, Question) (Answer, error)) {
	m.handle(g, joinedLeader, answer)
}

func (m Method[Question, Answer]) handle(g *Groups, access access, answer func(context.Context, Caller, Question) (Answer, error)) {
	g.calls[string(m)] = callHandler{access: access, answer: func(ctx context.Context, from Caller, body []byte) ([]byte, error) {
		var question Question
		if err := json.Unmarshal(body, &question); err != nil {
			return nil, err
		}
		result, err := answer(ctx, from, question)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}}
}

// Ask is like Groups.Call.
func (m Method[Question, Answer]) Ask(ctx context.Context, g *Groups, group string, question Question) (Answer, error) {
	return m.send(question, func(body []byte) ([]byte, error) { return g.Call(ctx, group, string(m), body) })
}

// Query is like Ask, for a method that is harmless to repeat. It outlasts a leader that fails during the call.
func (m Method[Question, Answer]) Query(ctx context.Context, g *Groups, group string, question Question) (Answer, error) {
	for deadline := time.Now().Add(leaderTimeout); ; {
		answer, err := m.Ask(ctx, g, group, question)
		if err == nil || IsNotDone(err) || time.Now().After(deadline) || !Sleep(ctx, retryInterval) {
			return answer, err
		}
	}
}

// askAt makes one attempt, on whichever node has an address.
func (m Method[Question, Answer]) askAt(ctx context.Context, g *Groups, address string, question Question) (Answer, error) {
	return m.send(question, func(body []byte) ([]byte, error) { return g.callAt(ctx, address, "", string(m), body) })
}

func (m Method[Question, Answer]) send(question Question, call func([]byte) ([]byte, error)) (answer Answer, err error) {
	body, err := json.Marshal(question)
	if err == nil {
		body, err = call(body)
	}
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}
