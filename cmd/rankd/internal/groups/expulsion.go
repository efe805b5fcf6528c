package groups

// This file keeps the nodes of a removed group from starting. The group's log cannot do that alone,
// because a node applies it only with a majority, and the other nodes have exited.

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// removalFile is in the data folder of a node that has heard of its group's removal.
const removalFile = "REMOVED"

// wasRemovedMethod takes the ID of a Raft cluster.
const wasRemovedMethod Method[string, bool] = "groups.was-removed"

func errRemoved(subject string) error {
	return fmt.Errorf("%s has been removed from its installation; to use this node again, start it with an empty folder", subject)
}

// CheckFolder fails if the node of a data folder has heard that its group is removed.
func CheckFolder(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, removalFile)); err == nil {
		return errRemoved("the group of " + dir)
	}
	return nil
}

func (g *Groups) markRemoved() {
	const text = "This node's group has been removed from its installation. The folder can be deleted.\n"
	if err := os.WriteFile(filepath.Join(g.node.Dir, removalFile), []byte(text), 0o600); err != nil {
		g.options.Logger.Warn("the removal cannot be noted in the data folder", "error", err)
	}
}

// confirmPlace is checkPlace for a caller that stops the node if it fails.
func (g *Groups) confirmPlace() error {
	err := g.checkPlace()
	if err != nil && g.currentDirectory().byID(g.Local().ID).Removed {
		g.markRemoved()
	}
	return err
}

// askIfRemoved is for a node that was down during the removal. It asks the node of --meet for as long as this one is recovering.
func (g *Groups) askIfRemoved() {
	for Sleep(g.lifetime, greetingTimeout) && !g.recovered.Load() {
		ctx, cancel := context.WithTimeout(g.lifetime, leaderTimeout)
		isRemoved, _ := wasRemovedMethod.askAt(ctx, g, g.options.Meet, g.node.ClusterStatus().Cluster) // The next round tries again.
		cancel()
		if isRemoved {
			g.markRemoved()
			g.options.Stop(errRemoved("the group " + g.options.Name))
			return
		}
	}
}

func (g *Groups) answerWasRemoved(_ context.Context, _ Caller, cluster string) (bool, error) {
	return cluster != "" && slices.ContainsFunc(g.currentDirectory().Groups, func(r record) bool { return r.Removed && r.Cluster == cluster }), nil
}
