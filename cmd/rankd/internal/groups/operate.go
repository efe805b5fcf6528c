package groups

// This file lets an operator manage every group through any node. An empty name stands for this node's own group.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rankd/raftfsm"
)

// ClusterStatus is the JSON of RAFT STATUS.
type ClusterStatus struct {
	raftfsm.ClusterStatus
	Group string `json:",omitempty"` // empty until the group has joined, unlike the field that it hides
}

// Verification is the JSON of RAFT VERIFY.
type Verification struct {
	raftfsm.Verification
	Group string `json:",omitempty"` // empty while sharding is off
}

const (
	verifyMethod     Method[struct{}, raftfsm.Verification] = "groups.verify"
	removeNodeMethod Method[string, struct{}]               = "groups.remove-node"
	transferMethod   Method[string, struct{}]               = "groups.transfer"
)

func (g *Groups) handleOperations() {
	verifyMethod.Handle(g, func(context.Context, Caller, struct{}) (raftfsm.Verification, error) { return g.node.Verify() })
	removeNodeMethod.Handle(g, func(_ context.Context, _ Caller, node string) (struct{}, error) {
		return struct{}{}, g.node.Remove(node)
	})
	transferMethod.Handle(g, func(_ context.Context, _ Caller, node string) (struct{}, error) {
		return struct{}{}, g.node.Transfer(node)
	})
	sizesMethod.Handle(g, g.answerSizes)
	spreadKeysMethod.Handle(g, g.answerSpreadKeys)
	logMethod.Handle(g, g.answerLog)
}

func (g *Groups) isOwn(group string) bool { return group == "" || group == g.Local().Name }

// Verify compares the data of a group's nodes.
func (g *Groups) Verify(ctx context.Context, group string) (v Verification, err error) {
	if g.isOwn(group) {
		v.Group = g.Local().Name
		v.Verification, err = g.node.Verify()
	} else {
		v.Group = group
		v.Verification, err = verifyMethod.Ask(ctx, g, group, struct{}{})
	}
	return v, err
}

// RemoveNode takes a node out of its group for good.
func (g *Groups) RemoveNode(ctx context.Context, group, node string) error {
	return g.changeMembers(ctx, group, node, g.node.Remove, removeNodeMethod)
}

// Transfer makes a node the leader of its group. With an empty name, any other voter may become the leader.
func (g *Groups) Transfer(ctx context.Context, group, node string) error {
	return g.changeMembers(ctx, group, node, g.node.Transfer, transferMethod)
}

// changeMembers never guesses the group from the node's name. Groups may use the same names, so a command
// that is repeated would otherwise remove a second node.
func (g *Groups) changeMembers(ctx context.Context, group, node string, local func(string) error, remote Method[string, struct{}]) error {
	if !g.isOwn(group) {
		_, err := remote.Ask(ctx, g, group, node)
		return err
	}
	err := local(node)
	v := g.View()
	if err == nil || v == nil || group != "" {
		return err
	}
	var homes []string
	for _, other := range v.Groups {
		if slices.ContainsFunc(other.Nodes, func(n Node) bool { return n.Name == node }) {
			homes = append(homes, other.Name)
		}
	}
	if len(homes) == 0 || slices.Contains(homes, v.Self.Name) {
		return err
	}
	return fmt.Errorf("%s is not in the group %s, but in %s; name its group", node, v.Self.Name, strings.Join(homes, " and "))
}
