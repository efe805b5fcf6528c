package groups

import (
	"context"
	"errors"
	"fmt"

	"rankd/engine"
)

// removal asks the home to remove a group.
type removal struct {
	Name string `json:"name"`
}

const (
	removeMethod Method[removal, struct{}] = "groups.remove"
	// leaveMethod makes a group without slots promise that it will take none.
	leaveMethod Method[struct{}, struct{}] = "groups.leave"
)

// Remove takes a group that owns no slots out of the installation for good. Its nodes then stop.
func (g *Groups) Remove(ctx context.Context, name string) error {
	v := g.View()
	if v == nil {
		return ErrNotEnabled
	} else if v.Home() == nil {
		return errNoHome
	}
	_, err := removeMethod.Ask(ctx, g, v.Home().Name, removal{Name: name})
	return err
}

func (g *Groups) answerRemove(ctx context.Context, _ Caller, asked removal) (none struct{}, err error) {
	leaving, found := g.currentDirectory().byName(asked.Name)
	if !found {
		return none, fmt.Errorf("there is no group named %q", asked.Name)
	}
	if _, err := leaveMethod.Ask(ctx, g, asked.Name, none); err != nil {
		return none, err
	}
	g.storing.Lock()
	err = g.store(engine.IfHome, record{ID: leaving.ID, Name: leaving.Name, Removed: true})
	g.storing.Unlock()
	if err != nil {
		return none, err
	}
	g.options.Logger.Info("removed a group", "group", asked.Name)
	g.exchangeWithAll(ctx)
	return none, nil
}

func (g *Groups) answerLeave(context.Context, Caller, struct{}) (none struct{}, err error) {
	g.storing.Lock()
	defer g.storing.Unlock()
	local, table := g.Local(), g.engine.Slots()
	switch {
	case table == nil:
		return none, errors.New("the group has yet to join")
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
