package tool

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/balance"
	"rankd/cmd/rankd/internal/groups"
	"rankd/engine/slot"
)

// shardCommands returns the subcommands of `rankd cluster` that spread the slots over groups.
func shardCommands() []*cli.Command {
	return []*cli.Command{
		withConnection(&cli.Command{Name: "enable-sharding", Usage: "make this node or cluster the first group, g1", Before: needArguments(0, 0)}, enableSharding),
		moving(&cli.Command{Name: "rebalance", Usage: "move slots until all groups hold about the same memory", Before: needArguments(0, 0)}, planRebalance),
		moving(&cli.Command{
			Name: "move", Usage: "move some slots to a group", Before: needArguments(0, 0),
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "slots", Usage: "a `list` of slots and ranges, such as 0-99,512", Required: true},
				&cli.StringFlag{Name: "to", Usage: "the `group` that gets them", Required: true},
			},
		}, planMove),
		moving(&cli.Command{Name: "drain", Usage: "move all slots off a group, so that it can be removed", ArgsUsage: "GROUP", Before: needArguments(1, 1)}, planDrain),
	}
}

func enableSharding(ctx context.Context, _ *cli.Command, client *redis.Client) error {
	defer closeOnSignal(ctx, client)()
	if err := client.Do(ctx, "SHARDING", "ENABLE").Err(); err != nil {
		return withoutErrorCode(err)
	}
	fmt.Println("Sharding is on. Start more groups with --group and --meet, and then run rankd cluster rebalance.")
	// A user who may not see the status merely misses the advice.
	var status groups.ClusterStatus
	if askForJSON(ctx, client, &status, "RAFT", "STATUS") == nil && status.Self.Address == "" {
		fmt.Println("First restart this node with --raft-addr, which --meet must name.")
	}
	return nil
}

// planner chooses the moves of a subcommand.
type planner func(context.Context, *cli.Command, *slotMover) ([]balance.Move, error)

// moving makes a subcommand that carries out a plan.
func moving(command *cli.Command, plan planner) *cli.Command {
	command.Flags = append(command.Flags, &cli.BoolFlag{Name: "dry-run", Usage: "show the moves, and change nothing"})
	return withConnection(command, func(ctx context.Context, command *cli.Command, client *redis.Client) error {
		defer closeOnSignal(ctx, client)()
		mover := &slotMover{client: client, isDryRun: command.Bool("dry-run")}
		moves, err := plan(ctx, command, mover)
		if err == nil {
			err = mover.run(ctx, moves)
		}
		if err != nil && ctx.Err() != nil {
			return drainError{errors.New("interrupted; a move that has begun goes on, and the same command does the rest")}
		}
		return err
	})
}

func planRebalance(ctx context.Context, _ *cli.Command, m *slotMover) ([]balance.Move, error) {
	all, err := m.survey(ctx, func(groups.GroupStatus) bool { return true })
	if err != nil {
		return nil, err
	}
	unowned := slot.Range(0, slot.Count-1)
	for _, group := range all {
		unowned = unowned.Without(group.Slots)
	}
	if unowned.Len() > 0 {
		return nil, errUnowned(unowned)
	}
	boards, err := m.surveyLayouts(ctx)
	return balance.Even(all, &m.sizes, boards...), err
}

// planDrain leaves out the other groups that are down, so that they cannot keep a failing group from being emptied.
func planDrain(ctx context.Context, command *cli.Command, m *slotMover) ([]balance.Move, error) {
	name := command.Args().First()
	up, err := m.survey(ctx, func(g groups.GroupStatus) bool { return g.Name == name || g.Error == "" })
	if err != nil {
		return nil, err
	}
	drained, err := indexOfGroup(up, name)
	if err != nil {
		return nil, err
	}
	if len(up) == 1 {
		return nil, fmt.Errorf("no other group is up to take the slots of %s", name)
	}
	boards, err := m.surveyLayouts(ctx)
	return balance.Drain(up, &m.sizes, drained, boards...), err
}

func planMove(ctx context.Context, command *cli.Command, m *slotMover) (moves []balance.Move, err error) {
	var wanted slot.Set
	if err := wanted.UnmarshalText([]byte(command.String("slots"))); err != nil {
		return nil, fmt.Errorf("--slots: %w", err)
	}
	if wanted.Len() == 0 {
		return nil, errors.New("--slots names no slot")
	}
	target := command.String("to")
	involved, err := m.survey(ctx, func(g groups.GroupStatus) bool {
		return g.Name == target || g.Slots.Union(g.Staged).Intersect(wanted).Len() > 0
	})
	if err != nil {
		return nil, err
	}
	if _, err := indexOfGroup(involved, target); err != nil {
		return nil, err
	}
	for _, group := range involved {
		if slots := group.Slots.Intersect(wanted); group.Name != target && slots.Len() > 0 {
			moves = append(moves, balance.Move{Source: group.Name, Target: target, Slots: slots})
		}
		wanted = wanted.Without(group.Slots)
	}
	if wanted.Len() > 0 {
		return nil, errUnowned(wanted)
	}
	return moves, nil
}

func indexOfGroup(list []balance.Group, name string) (int, error) {
	i := slices.IndexFunc(list, func(g balance.Group) bool { return g.Name == name })
	if i < 0 {
		return 0, fmt.Errorf("there is no group %q; see rankd cluster status", name)
	}
	return i, nil
}
