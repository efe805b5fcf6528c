package groups

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"rankd/engine"
)

// The question of each of these methods but leaveMethod is the name of a group.
const (
	removeMethod Method[string, struct{}] = "groups.remove"
	// leaveMethod makes a group without slots promise that it will take none.
	leaveMethod   Method[struct{}, struct{}] = "groups.leave"
	giveUpMethod  Method[string, struct{}]   = "groups.give-up"
	reachesMethod Method[string, bool]       = "groups.reaches"
)

func errNoSuchGroup(name string) error { return refuse("there is no group named %q", name) }

// Remove takes a group that owns no slots out of the installation for good. Its nodes then stop. Sharding must be on.
func (g *Groups) Remove(ctx context.Context, name string) error {
	home := g.View().Home()
	if home == nil {
		return errNoHome
	}
	_, err := removeMethod.Ask(ctx, g, home.Name, name)
	return err
}

func (g *Groups) answerRemove(ctx context.Context, _ Caller, name string) (none struct{}, err error) {
	leaving, found := g.currentDirectory().byName(name)
	if !found {
		return none, errNoSuchGroup(name)
	}
	_, err = leaveMethod.Ask(ctx, g, name, none)
	if _, isDown := errors.AsType[*DownError](err); isDown {
		return none, fmt.Errorf("the group %s is down, and cannot confirm that it owns no slots; if it is lost for good, use force", name)
	} else if err != nil {
		return none, err
	}
	return none, g.logRemoval(ctx, engine.IfHome, leaving)
}

// GiveUp is like Remove, for a group that is lost for good. Its slots then have no owner. The lost group may
// be the home, so this node's own group logs the removal.
func (g *Groups) GiveUp(ctx context.Context, name string) error {
	_, err := giveUpMethod.Ask(ctx, g, g.Local().Name, name)
	return err
}

func (g *Groups) answerGiveUp(ctx context.Context, _ Caller, name string) (none struct{}, err error) {
	lost, found := g.currentDirectory().byName(name)
	if !found {
		return none, errNoSuchGroup(name)
	}
	v := g.View()
	reaches := make([]bool, len(v.Groups))
	g.forEachGroup(v.Groups, func(i int, group *Group) {
		reaches[i], _ = reachesMethod.Ask(ctx, g, group.Name, name) // A group that does not answer has no say.
	})
	if i := slices.Index(reaches, true); i >= 0 {
		return none, fmt.Errorf("the group %s is not lost, since %s reaches it; drain it, and remove it without force", name, v.Groups[i].Name)
	}
	return none, g.logRemoval(ctx, engine.Always, lost)
}

func (g *Groups) answerReaches(ctx context.Context, _ Caller, name string) (bool, error) {
	_, err := claimsMethod.Ask(ctx, g, name, struct{}{})
	return err == nil, nil
}

func (g *Groups) logRemoval(ctx context.Context, condition engine.DirectoryCondition, removed record) error {
	g.storing.Lock()
	err := g.store(condition, record{ID: removed.ID, Name: removed.Name, Cluster: removed.Cluster, Removed: true})
	g.storing.Unlock()
	if err == nil {
		g.options.Logger.Info("removed a group", "group", removed.Name)
		g.exchangeWithAll(ctx)
	}
	return err
}

func (g *Groups) answerLeave(context.Context, Caller, struct{}) (none struct{}, err error) {
	g.storing.Lock()
	defer g.storing.Unlock()
	local, table := g.Local(), g.engine.Slots()
	switch {
	case table.Paused:
		return none, fmt.Errorf("the group %s has yet to compare its slots with the other groups'", local.Name)
	case table.Move != nil:
		return none, fmt.Errorf("the group %s takes part in a move; wait for its end", local.Name)
	case table.Owned().Len() > 0:
		return none, fmt.Errorf("the group %s still owns %d slots; run rankd cluster drain %[1]s first", local.Name, table.Owned().Len())
	}
	own := g.currentDirectory().byID(local.ID)
	own.Leaving = true
	own.Version++
	return none, g.store(engine.IfIdle, own)
}
