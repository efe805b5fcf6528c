package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/raftfsm"
)

// Cluster returns the `rankd cluster` subcommand. The function fatal must not return.
func Cluster(fatal func(error)) *cli.Command {
	return &cli.Command{
		Name: "cluster", Usage: "look at a cluster, or change its members", HideHelpCommand: true,
		Action: func(context.Context, *cli.Command) error {
			return errors.New("usage: rankd cluster status|verify|remove|transfer|recover|enable-sharding|rebalance|move|drain|remove-group")
		},
		Commands: append([]*cli.Command{
			withConnection(&cli.Command{Name: "status", Usage: "list the nodes, their roles, versions and lag", Before: needArguments(0, 0)}, printStatus),
			withConnection(&cli.Command{
				Name: "verify", Usage: "compare the data of all nodes, while they serve", Before: needArguments(0, 0),
				Flags: []cli.Flag{groupFlag("with sharding, verify only this `group`")},
			}, verify),
			withConnection(&cli.Command{
				Name: "remove", Usage: "take a node out for good", ArgsUsage: "NODE-ID", Before: needArguments(1, 1),
				Flags: []cli.Flag{groupFlag("with sharding, the node's `group`, if not that of --addr")},
			}, sendRaftCommand),
			withConnection(&cli.Command{
				Name: "transfer", Usage: "make another node the leader", ArgsUsage: "[NODE-ID]", Before: needArguments(0, 1),
				Flags: []cli.Flag{groupFlag("with sharding, the `group` whose leader changes, if not that of --addr")},
			}, sendRaftCommand),
			withConnection(&cli.Command{
				Name: "remove-group", Usage: "take a drained group out for good", ArgsUsage: "GROUP", Before: needArguments(1, 1),
				Flags: []cli.Flag{
					&cli.BoolFlag{Name: "force", Usage: "give up a group that is lost for good, and the keys of its slots"},
					&cli.BoolFlag{Name: "yes", Usage: "accept the risks of --force, which are shown without this flag"},
				},
			}, removeGroup),
			{
				Name: "recover", Usage: "make a stopped node a cluster of its own, after a majority is lost for good", Before: needArguments(0, 0),
				Flags: []cli.Flag{
					&cli.StringFlag{Name: "dir", Usage: "the node's data `folder`", Required: true},
					&cli.BoolFlag{Name: "yes", Usage: "accept the risks, which are shown without this flag"},
				},
				Action: func(_ context.Context, command *cli.Command) error { return recoverNode(command, fatal) },
			},
		}, shardCommands()...),
	}
}

// sendRaftCommand sends the RAFT subcommand that has the same name as the command line's.
func sendRaftCommand(ctx context.Context, command *cli.Command, client *redis.Client) error {
	args := []any{"RAFT", command.Name}
	if command.Args().Present() {
		args = append(args, command.Args().First())
	}
	if err := client.Do(ctx, withGroup(command.String("group"), args...)...).Err(); err != nil {
		return withoutErrorCode(err)
	}
	fmt.Println("done")
	return nil
}

func askForJSON[T groups.ClusterStatus | groups.Verification | groups.Status](ctx context.Context, client *redis.Client, answer *T, args ...any) error {
	text, err := client.Do(ctx, args...).Text()
	if err != nil {
		return withoutErrorCode(err)
	}
	return json.Unmarshal([]byte(text), answer)
}

const memberColumns = "NODE\tROLE\tSTATE\tENTRIES BEHIND\tCLIENTS\tRAFT\tVERSION"

func describeMember(status raftfsm.ClusterStatus, m raftfsm.MemberStatus) string {
	behind := "?"
	if status.IsLeader() && m.MatchIndex > 0 {
		behind = fmt.Sprint(status.LagOf(m))
	}
	return strings.Join([]string{m.Name, status.RoleOf(m), status.StateOf(m), behind, m.ClientAddress, m.Address, cmp.Or(m.Release.Version, "?")}, "\t")
}

func printStatus(ctx context.Context, _ *cli.Command, client *redis.Client) error {
	var answer groups.ClusterStatus
	if err := askForJSON(ctx, client, &answer, "RAFT", "STATUS"); err != nil {
		return err
	} else if answer.Group != "" {
		return printGroups(ctx, client)
	}
	status := answer.ClusterStatus
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, memberColumns)
	for _, m := range status.Members {
		_, _ = fmt.Fprintln(table, describeMember(status, m))
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Printf("\nThe feature level is %d.\n", levelOf(status))
	printMemberNotes(status, "")
	if !status.IsLeader() {
		return fmt.Errorf("%s reaches no leader", status.Self.Name)
	}
	return nil
}

// levelOf allows for the first release, which does not report a level.
func levelOf(status raftfsm.ClusterStatus) int { return max(status.Level, engine.FirstLevel) }

func printMemberNotes(status raftfsm.ClusterStatus, prefix string) {
	for _, m := range status.Members {
		if note := levelNote(m.Release, levelOf(status)); note != "" {
			fmt.Printf("%s%s %s.\n", prefix, m.Name, note)
		}
		if m.LastError != "" {
			fmt.Printf("%sLast error for %s: %s\n", prefix, m.Name, strings.Join(strings.Fields(m.LastError), " "))
		}
	}
}

// levelNote says why a node cannot follow the feature level or keeps it from rising. It is empty if the
// node does neither.
func levelNote(release raftfsm.Release, level int) string {
	switch {
	case release.MaxLevel != 0 && release.MaxLevel < level:
		return fmt.Sprintf("knows only level %d, and cannot follow the cluster until it is upgraded", release.MaxLevel)
	case release.MaxLevel == level && level < engine.NewestLevel:
		return "knows no higher level"
	case release.HoldsLevel && level < release.MaxLevel:
		return "keeps the level from rising, with --hold-level"
	}
	return ""
}

const recoveryRisks = `Recovery makes this node a new cluster of one.
- Acknowledged writes that had not reached it are lost. Pick the survivor with the highest term,
  and then the highest index.
- Writes in its log that were never acknowledged take effect.
- If a majority of the old cluster still runs, two histories will exist. Stop every old node first.
`

func recoverNode(command *cli.Command, fatal func(error)) (err error) {
	dir := command.String("dir")
	if entries, err := os.ReadDir(dir); len(entries) == 0 {
		return cmp.Or(err, fmt.Errorf("%s holds no data", dir))
	}
	node, err := openStopped(dir, fatal)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	position, err := node.Position()
	if err != nil {
		return err
	}
	fmt.Printf("The log in %s reaches term %d, index %d.\n%s", dir, position.Term, position.Index, recoveryRisks)
	if !command.Bool("yes") {
		return errors.New("nothing was changed; give --yes to go ahead")
	}
	if err = node.ForceNewCluster(); err == nil {
		fmt.Println("Done. Start it without --peers and --join, then start the others with empty folders and --join.")
	}
	return err
}
