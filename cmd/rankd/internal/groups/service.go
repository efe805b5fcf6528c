package groups

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"
)

// finalPrefix marks the refusals that no other attempt would overcome.
const finalPrefix = "refused: "

// Caller is the node that has made a call.
type Caller struct {
	Group, GroupID string
	Node           string // its name

	nodeID, clusterAddress string
	guard                  Guard // is set only in a watch of the caller's own group
}

// access says who may call a method, and which nodes answer it. Each level includes the conditions of those before it.
type access uint8

const (
	anyone        access = iota
	anyMember            // the caller is of this installation, though its group may have been removed
	anyNode              // this node is in the group that the caller wants
	anyLeader            // this node leads that group
	joinedLeader         // both groups have their place in the installation
	servingLeader        // this node serves clients
)

type callHandler struct {
	access access
	answer func(context.Context, Caller, []byte) ([]byte, error)
}

type streamHandler struct {
	access access
	serve  func(context.Context, Caller, net.Conn)
}

// Handle answers a method while this node leads, from the time of the steps of BeforeServing on. An error must
// mean that nothing was done, and reaches the caller as a Refusal. Handle must be called before the node recovers.
func (g *Groups) Handle(method string, answer func(ctx context.Context, from Caller, body []byte) ([]byte, error)) {
	g.calls[method] = callHandler{access: joinedLeader, answer: answer}
}

// HandleStream serves the streams of a method while this node leads and serves clients. The context ends when the node stops leading.
// The stream is closed soon after that, or when serve returns. HandleStream must be called before the node recovers.
func (g *Groups) HandleStream(method string, serve func(ctx context.Context, from Caller, conn net.Conn)) {
	g.streams[method] = streamHandler{access: servingLeader, serve: serve}
}

// label says who calls, and what for. Its fields are part of the protocol between nodes.
func (g *Groups) label(toGroupID, method string) url.Values {
	g.mu.Lock()
	defer g.mu.Unlock()
	return url.Values{
		"installation": {g.directory.Installation}, "to": {toGroupID}, "method": {method},
		"group": {g.name}, "id": {g.id}, "cluster": {g.cluster}, "node": {g.self.Name}, "node-id": {g.self.ID}, "cluster-address": {g.self.ClusterAddress},
	}
}

// service is the raftfsm.GroupService of a Groups.
type service struct{ g *Groups }

func (s service) Admit(label url.Values) (func(context.Context, []byte) ([]byte, error), error) {
	handler, found := s.g.calls[label.Get("method")]
	from, _, err := s.g.admit(label, handler.access, found)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, body []byte) ([]byte, error) {
		answer, err := handler.answer(ctx, from, body)
		if err != nil {
			return nil, fmt.Errorf("%s%w", finalPrefix, err)
		}
		return answer, nil
	}, nil
}

func (s service) AdmitStream(label url.Values) (func(net.Conn), error) {
	handler, found := s.g.streams[label.Get("method")]
	from, leading, err := s.g.admit(label, handler.access, found)
	if err != nil {
		return nil, err
	}
	return func(conn net.Conn) {
		hangUp := func() { _ = conn.Close() } // The caller notices a loss by itself.
		defer hangUp()
		defer context.AfterFunc(leading, func() { time.AfterFunc(answerGrace, hangUp) })()
		handler.serve(leading, from, conn)
	}, nil
}

// admit judges a label. The context ends with this node's leadership if the access needs that, and otherwise with the node.
func (g *Groups) admit(label url.Values, access access, isKnownMethod bool) (from Caller, leading context.Context, err error) {
	from = Caller{
		Group: label.Get("group"), GroupID: label.Get("id"), Node: label.Get("node"),
		nodeID: label.Get("node-id"), clusterAddress: label.Get("cluster-address"), guard: Guard(label.Get("guard")),
	}
	isLoading := g.node.Status().Loading
	g.mu.Lock()
	defer g.mu.Unlock()
	// The members of one cluster need no installation, since they learn of it at different moments.
	isMember := label.Get("cluster") == g.cluster || g.name != "" && label.Get("installation") == g.directory.Installation
	caller := g.directory.byID(from.GroupID)
	switch {
	case !isKnownMethod:
		err = fmt.Errorf("%s%s does not know the call %q; it may run an older version", finalPrefix, g.self.Name, label.Get("method"))
	case access >= anyMember && !isMember:
		err = fmt.Errorf("%s is not in the same installation", g.self.Name)
	case access >= anyNode && label.Get("to") != g.id:
		err = errors.New("a node of another group has taken this address")
	case access >= anyLeader && (g.leading == nil || g.leading.Err() != nil):
		err = fmt.Errorf("%s is not the leader", g.self.Name)
	case access >= joinedLeader && !g.joined.Load(), access >= servingLeader && isLoading:
		err = fmt.Errorf("%s is starting", g.self.Name)
	case access >= joinedLeader && caller.Removed:
		err = fmt.Errorf("%sthe group %s has been removed", finalPrefix, from.Group)
	case access >= joinedLeader && caller.ID != "" && caller.Cluster != label.Get("cluster"):
		err = fmt.Errorf("another cluster has the place of the group %s", from.Group)
	}
	if access < anyLeader {
		return from, g.lifetime, err
	}
	return from, g.leading, err
}
