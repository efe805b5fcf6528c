package tool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/raftfsm"
)

func verify(ctx context.Context, command *cli.Command, client *redis.Client) error {
	defer closeOnSignal(ctx, client)()
	var v groups.Verification
	if err := askForJSON(ctx, client, &v, withGroup(command.String("group"), "RAFT", "VERIFY")...); err != nil {
		return err
	} else if v.Group != "" && command.String("group") == "" {
		return verifyGroups(ctx, client, v)
	}
	return printVerification(v.Verification)
}

func printVerification(v raftfsm.Verification) error {
	var digests, failures []string
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "NODE\tKEYS\tDIGEST")
	for _, node := range v.Nodes {
		if node.Error != "" {
			_, _ = fmt.Fprintf(table, "%s\t?\t?\n", node.Name)
			failures = append(failures, fmt.Sprintf("%s could not be compared: %s", node.Name, node.Error))
		} else {
			_, _ = fmt.Fprintf(table, "%s\t%d\t%s\n", node.Name, node.Keys, node.Digest)
			digests = append(digests, node.Digest)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	for _, key := range v.Keys {
		fmt.Printf("%s differs: %s\n", describeKey(key), describeHolders(key))
	}
	switch differ := len(slices.Compact(digests)) > 1; {
	case differ && len(v.Keys) > 0:
		return fmt.Errorf("the nodes differ after entry %d, first in %s", v.Entries, describeKey(v.Keys[0]))
	case differ:
		return fmt.Errorf("the nodes differ after entry %d, in no key that still differs; run it again", v.Entries)
	case failures != nil:
		return errors.New(strings.Join(failures, "; "))
	}
	fmt.Printf("All nodes hold the same data after entry %d.\n", v.Entries)
	return nil
}

func describeKey(key raftfsm.DifferentKey) string {
	if key.DB == engine.Databases {
		return fmt.Sprintf("the record %q of LB.SUBMIT's tokens", key.Name)
	}
	return fmt.Sprintf("key %q of database %d", key.Name, key.DB)
}

func describeHolders(key raftfsm.DifferentKey) string {
	var parts []string
	for i, group := range key.Groups {
		parts = append(parts, []string{"one value on ", "another on "}[min(i, 1)]+strings.Join(group, ", "))
	}
	if key.Missing != nil {
		parts = append(parts, "missing on "+strings.Join(key.Missing, ", "))
	}
	return strings.Join(parts, "; ")
}
