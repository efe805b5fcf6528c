package tool

// This file has what `rankd cluster` does for an installation of several groups, apart from moving slots.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/memory"
	"rankd/engine/slot"
)

// The groups answer at different moments, and settle with each other by themselves. So a finding about
// the owners of slots counts only if it holds through this many rounds.
const ownerRounds, ownerPause = 10, 200 * time.Millisecond

func groupFlag(usage string) cli.Flag { return &cli.StringFlag{Name: "group", Usage: usage} }

// withGroup adds the option GROUP to a command, unless the name is empty.
func withGroup(name string, args ...any) []any {
	if name != "" {
		args = append(args, "GROUP", name)
	}
	return args
}

func askGroups(ctx context.Context, client *redis.Client) (status groups.Status, err error) {
	err = askForJSON(ctx, client, &status, "SHARDING", "STATUS")
	return status, err
}

func printGroups(ctx context.Context, client *redis.Client) error {
	status, err := askGroups(ctx, client)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "GROUP\tSTATE\tLEADER\tKEYS\tDATA\tMAXMEMORY\tSLOTS\tRANGES")
	var troubles []string
	for _, g := range status.Groups {
		state, keys, data, limit := "up", fmt.Sprint(g.Keys), memory.Format(g.Bytes), "none"
		if g.MaxMemory != 0 {
			limit = memory.Format(g.MaxMemory)
		}
		if g.Error != "" {
			state, keys, data, limit = "down", "?", "?", "?"
			troubles = append(troubles, g.Name+" is down")
		} else if g.Paused {
			state = "paused"
			troubles = append(troubles, g.Name+" has yet to compare its slots with all other groups")
		}
		if g.Name == status.Home {
			state += " (home)"
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%d\t%s\n", g.Name, state, cmp.Or(g.Leader, "?"), keys, data, limit, g.Slots.Len(), abbreviate(g.Slots))
	}
	_, _ = fmt.Fprintln(table)
	if err := table.Flush(); err != nil {
		return err
	}
	_, _ = fmt.Fprintln(table, "GROUP\t"+memberColumns)
	for _, g := range status.Groups {
		for _, m := range g.Raft.Members {
			_, _ = fmt.Fprintf(table, "%s\t%s\n", g.Name, describeMember(g.Raft, m))
		}
		for i := 0; i < len(g.Nodes) && g.Error != ""; i++ {
			_, _ = fmt.Fprintf(table, "%s\t%s\t?\tunknown\t?\t%s\t%s\t?\n", g.Name, g.Nodes[i].Name, g.Nodes[i].ClientAddress, g.Nodes[i].RaftAddress)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Println()
	for _, g := range status.Groups {
		printMemberNotes(g.Raft, g.Name+": ")
		printMoves(g)
	}
	printSpreadings(ctx, client, status)
	warnOfOpenNodes(status)
	if unowned := lackingOwners(status); unowned.Len() > 0 {
		troubles = append(troubles, errUnowned(unowned).Error())
	}
	if troubles != nil {
		return errors.New(strings.Join(troubles, "; "))
	}
	fmt.Println("All groups are up.")
	return nil
}

func errUnowned(slots slot.Set) error {
	return fmt.Errorf("no group owns the slots %s; restore their group from a later backup, or give their keys up with SHARDING ADOPT", abbreviate(slots))
}

func warnOfOpenNodes(status groups.Status) {
	if !slices.ContainsFunc(status.Groups, func(g groups.GroupStatus) bool { return len(g.GuardedNodes) > 0 }) {
		return
	}
	for _, g := range status.Groups {
		for _, name := range g.OpenNodes {
			fmt.Printf("WARNING: %s of %s serves the keys of all groups without a password, though other nodes need one. Give it --requirepass.\n", name, g.Name)
		}
	}
}

// printMoves shows the move that a group is making, or its latest one if that has failed.
func printMoves(g groups.GroupStatus) {
	if len(g.Moves) == 0 {
		return
	}
	switch m := g.Moves[len(g.Moves)-1]; {
	case g.Paused:
		fmt.Printf("%s is paused: %s\n", g.Name, cmp.Or(m.Failure, "it is asking the other groups"))
	case m.Source != g.Name || m.Step == "done":
	case m.Step == "failed":
		fmt.Printf("The last move from %s, of the slots %s to %s, has failed: %s\n", m.Source, abbreviate(m.Slots), m.Target, m.Failure)
	default:
		fmt.Printf("The slots %s are moving from %s to %s: %s, with %s sent.\n", abbreviate(m.Slots), m.Source, m.Target, m.Step, memory.Format(m.Bytes))
		if m.Failure != "" {
			fmt.Printf("Last error of that move: %s\n", m.Failure)
		}
	}
}

// abbreviate lists the first few ranges of a set.
func abbreviate(slots slot.Set) string {
	const shown = 4
	ranges := strings.Split(cmp.Or(slots.String(), "-"), ",")
	if len(ranges) > shown+1 {
		return fmt.Sprintf("%s and %d more ranges", strings.Join(ranges[:shown], ","), len(ranges)-shown)
	}
	return strings.Join(ranges, ",")
}

// lackingOwners leaves out the slots that a target is about to own.
func lackingOwners(status groups.Status) slot.Set {
	unowned := status.Unowned
	for _, g := range status.Groups {
		unowned = unowned.Without(g.Staged)
	}
	return unowned
}

// verifyGroups goes on from the verification of the group that --addr is in.
func verifyGroups(ctx context.Context, client *redis.Client, own groups.Verification) error {
	status, err := askGroups(ctx, client)
	if err != nil {
		return err
	}
	var failures []string
	for _, g := range status.Groups {
		fmt.Printf("Group %s:\n", g.Name)
		v, err := own, error(nil)
		if g.Name != own.Group {
			v = groups.Verification{}
			err = askForJSON(ctx, client, &v, withGroup(g.Name, "RAFT", "VERIFY")...)
		}
		if err == nil {
			err = printVerification(v.Verification)
		}
		if err != nil {
			fmt.Printf("It is not verified: %v\n", err)
			failures = append(failures, fmt.Sprintf("%s: %v", g.Name, err))
		}
		fmt.Println()
	}
	if err := verifyOwners(ctx, client); err != nil {
		failures = append(failures, err.Error())
	} else if err := verifyBoards(ctx, client); err != nil {
		failures = append(failures, err.Error())
	}
	if failures != nil {
		return errors.New(strings.Join(failures, "; "))
	}
	return nil
}

func verifyOwners(ctx context.Context, client *redis.Client) error {
	unowned, shared := slot.Range(0, slot.Count-1), slot.Range(0, slot.Count-1)
	for range ownerRounds {
		status, err := askGroups(ctx, client)
		if err != nil {
			return err
		}
		var once, twice slot.Set
		for _, g := range status.Groups {
			if g.Error != "" {
				return fmt.Errorf("the owners of the slots cannot be checked without %s", g.Name)
			}
			once, twice = once.Union(g.Slots), twice.Union(once.Intersect(g.Slots))
		}
		unowned, shared = unowned.Intersect(lackingOwners(status)), shared.Intersect(twice)
		if unowned.Len()+shared.Len() == 0 {
			fmt.Printf("Each of the %d slots has exactly one owner.\n", slot.Count)
			return nil
		}
		time.Sleep(ownerPause)
	}
	if shared.Len() > 0 {
		return fmt.Errorf("more than one group owns the slots %s", abbreviate(shared))
	}
	return errUnowned(unowned)
}

const forceRisks = `With --force, %s is given up for good.
- The keys of its slots are lost, and another group takes those slots empty. If there is a backup, use rankd restore --rejoin instead.
- If it still runs where no other group can reach it, it serves its own clients until it hears of this. Stop all of its nodes first.
`

func removeGroup(ctx context.Context, command *cli.Command, client *redis.Client) error {
	defer closeOnSignal(ctx, client)()
	name := command.Args().First()
	if command.Bool("force") {
		return giveUpGroup(ctx, client, name, command.Bool("yes"))
	}
	if err := client.Do(ctx, "SHARDING", "REMOVE", name).Err(); err != nil {
		return withoutErrorCode(err)
	}
	fmt.Printf("%s is removed, and its nodes stop. Their folders can be deleted.\n", name)
	return nil
}

// giveUpGroup can be run again after an interruption, and then only finds an owner for the slots.
func giveUpGroup(ctx context.Context, client *redis.Client, name string, isConfirmed bool) error {
	fmt.Printf(forceRisks, name)
	if !isConfirmed {
		return errors.New("nothing was changed; give --yes to go ahead")
	}
	status, err := askGroups(ctx, client)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(status.Groups, func(g groups.GroupStatus) bool { return g.Name == name }) || status.Unowned.Len() == 0 {
		if err := client.Do(ctx, "SHARDING", "REMOVE", name, "FORCE").Err(); err != nil {
			return withoutErrorCode(err)
		}
	}
	// A group that was in a move with the lost one first settles that move, and may keep some of the slots.
	const adoptionTimeout = 30 * time.Second
	for deadline := time.Now().Add(adoptionTimeout); ; time.Sleep(ownerPause) {
		if status, err = askGroups(ctx, client); err != nil {
			return err
		}
		if i := slices.IndexFunc(status.Groups, func(g groups.GroupStatus) bool { return g.Error != "" && g.Name != name }); i >= 0 {
			return fmt.Errorf("%s is removed, but its slots get an owner only once all groups answer; run this again when %s is up or removed", name, status.Groups[i].Name)
		}
		isListed := slices.ContainsFunc(status.Groups, func(g groups.GroupStatus) bool { return g.Name == name })
		if !isListed && status.Unowned.Len() == 0 {
			fmt.Printf("%s is removed, and every slot has an owner.\n", name)
			return nil
		}
		owner, err := client.Do(ctx, "SHARDING", "ADOPT", status.Unowned.String()).Text()
		if err == nil {
			fmt.Printf("%s now owns the slots %s, empty.\n", owner, abbreviate(status.Unowned))
		} else if !isReply(err) || time.Now().After(deadline) {
			return fmt.Errorf("%s is removed, but its slots have no owner yet; run this again: %w", name, err)
		}
	}
}
