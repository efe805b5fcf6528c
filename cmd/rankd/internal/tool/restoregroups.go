package tool

// This file restores the groups of an installation, from a backup or from an archive.

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/handover"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

func restoreGroupFlags() []cli.Flag {
	return []cli.Flag{
		groupFlag("restore only this `group` of a backup of several; it needs --as, --rejoin or --alone"),
		&cli.StringFlag{Name: "as", Usage: "with --group, a new `label` for this restore, which must be the same for each group"},
		&cli.BoolFlag{Name: "rejoin", Usage: "with --group, put a lost group back into its running installation"},
		&cli.BoolFlag{Name: "alone", Usage: "with --group, make a node on its own, to look into that group's keys"},
		&cli.StringFlag{Name: "key", Usage: "do as --alone does, for the group that has this `key`"},
	}
}

func checkRestoreGroupFlags(command *cli.Command) error {
	modes := 0
	for _, isGiven := range []bool{command.String("as") != "", command.Bool("rejoin"), command.Bool("alone")} {
		if isGiven {
			modes++
		}
	}
	switch hasGroup := command.IsSet("group"); {
	case command.IsSet("key") && (hasGroup || modes > 0):
		return errors.New("--key works without --group, --as, --rejoin and --alone")
	case hasGroup && modes != 1:
		return errors.New("--group needs one of --as, to restore all groups one by one; --rejoin, to replace a lost group; and --alone, to look into its keys")
	case !hasGroup && modes > 0:
		return errors.New("--as, --rejoin and --alone need --group")
	}
	return nil
}

// savedGroup is the data of one group in a backup or an archive.
type savedGroup struct {
	groups.Listed
	table      *handover.Table
	spreadKeys []engine.SpreadKey
	time       int // of the data, in Unix milliseconds
	load       func(*engine.Engine) error
}

func tablesOf(saved []savedGroup) (tables []*handover.Table) {
	for _, group := range saved {
		tables = append(tables, group.table)
	}
	return tables
}

// groupsInBackup checks the whole file, so that no group is restored from one that is damaged.
func groupsInBackup(ctx context.Context, file *io.SectionReader) (saved []savedGroup, err error) {
	manifest, offset, err := readManifest(file)
	if err != nil {
		return nil, err
	}
	for _, entry := range manifest {
		snapshot, err := checkBackup(ctx, io.NewSectionReader(file, offset, entry.backupBytes()))
		if err != nil {
			return nil, fmt.Errorf("the group %s: %w", entry.Name, err)
		}
		offset += entry.backupBytes()
		load := func(data *engine.Engine) error { return readChecked(ctx, snapshot, data.Restore) }
		saved = append(saved, savedGroup{Listed: entry.Listed, table: entry.Table, spreadKeys: entry.SpreadKeys, time: entry.Time, load: load})
	}
	return saved, nil
}

// restoration says what the groups become.
type restoration struct {
	installation string // empty to leave the data as it is, for --rejoin
	members      []groups.Listed
	settled      handover.Claims
	// The heir gets the slots that no member has, empty.
	heir   string
	vacant slot.Set
	// gathering is nil unless one group is restored alone.
	gathering *gathering
}

func (r restoration) chooseHeir() restoration {
	r.heir, r.vacant = r.members[0].Name, slot.Range(0, slot.Count-1)
	for _, member := range r.members {
		r.vacant = r.vacant.Without(r.settled.OwnedBy(member.Name))
	}
	return r
}

// planRestoration returns the groups to restore now. The ID of the installation is new, so that it never talks to the old one.
func planRestoration(command *cli.Command, saved []savedGroup) (r restoration, chosen []savedGroup, err error) {
	r.installation = rand.Text()
	r.settled, _ = handover.Reconcile(tablesOf(saved))
	var names []string
	for _, group := range saved {
		r.members, names = append(r.members, group.Listed), append(names, group.Name)
	}
	name := command.String("group")
	if key := command.String("key"); command.IsSet("key") {
		if name = r.settled.Of(slot.Of([]byte(key))).Owner; name == "" {
			return r, nil, fmt.Errorf("no group owned the slot of %q", key)
		}
	} else if !command.IsSet("group") {
		return r.chooseHeir(), saved, nil
	}
	i := slices.Index(names, name)
	switch {
	case i < 0:
		return r, nil, fmt.Errorf("there is no group named %q to restore, only %s", name, strings.Join(names, ", "))
	case command.Bool("rejoin"):
		return restoration{}, saved[i : i+1], nil
	case command.String("as") != "":
		// Groups that are restored from different moments get different IDs, and so refuse each other.
		sum := sha256.Sum256(fmt.Append(nil, command.String("as"), "\n", saved[i].table.Installation, r.settled))
		r.installation = base32.StdEncoding.EncodeToString(sum[:])[:len(r.installation)]
	default:
		var key []byte
		if command.IsSet("key") {
			key = []byte(command.String("key"))
		}
		r.members, r.gathering = r.members[i:i+1], planGathering(saved, name, key)
	}
	return r.chooseHeir(), saved[i : i+1], nil
}

// apply gives a group's data its place in the new installation.
func (r restoration) apply(data *engine.Engine, group savedGroup) error {
	if table := data.Slots(); table == nil || table.Group != group.Name || table.Version != group.table.Version {
		return errors.New("its table of slots is not the one that was listed")
	}
	if r.installation == "" {
		return nil
	}
	failure := r.settle(data)
	run := func(call engine.Call) { failure = cmp.Or(failure, applyCall(data, call)) }
	if group.Name == r.heir && r.vacant.Len() > 0 {
		var claims handover.Claims
		for first, last := range r.vacant.Ranges() {
			claims = append(claims, handover.Claim{First: first, Last: last, Epoch: data.Slots().Epoch + 1, Owner: r.heir})
		}
		run(engine.StepCall(&handover.Step{Kind: handover.Adopt, Version: data.Slots().Version, Claims: claims}))
	}
	if failure == nil && r.gathering != nil {
		failure = r.gathering.gather(r, data)
	}
	if failure == nil && len(r.members) == 1 {
		failure = finishChanges(data)
	}
	run(engine.ReinstallCall(r.installation, groups.RestoredDirectory(r.installation, r.members, group.Listed)))
	return failure
}

// settle has a group serve exactly the slots of which it has the best copy.
func (r restoration) settle(data *engine.Engine) error {
	if err := applyCall(data, engine.StepCall(&handover.Step{Kind: handover.Pause})); err != nil {
		return err
	}
	return applyCall(data, engine.StepCall(&handover.Step{Kind: handover.Settle, Version: data.Slots().Version, Claims: r.settled}))
}

// applyRequest runs calls at the data's own log time, so that nothing expires.
func applyRequest(data *engine.Engine, request *engine.Request) {
	batch := &engine.Batch{Time: data.Time(), Requests: []*engine.Request{request}}
	data.Prepare(batch, func() {})
	data.Apply(batch)
}

func applyCall(data *engine.Engine, call engine.Call) error {
	request := &engine.Request{Calls: []engine.Call{call}, Out: &resp.Writer{LimitBytes: math.MaxInt}}
	applyRequest(data, request)
	if message, failed := strings.CutPrefix(string(request.Out.Buffer), "-"); failed {
		return errors.New(strings.TrimSpace(message))
	}
	return nil
}

const flagsReminder = "A backup has no flags, so add those that the nodes had, such as --requirepass, --raft-cert-file, --raft-key-file and --raft-ca-cert-file."

// restoreGroups holds one group in memory at a time.
func restoreGroups(ctx context.Context, command *cli.Command, saved []savedGroup, fatal func(error)) error {
	r, chosen, err := planRestoration(command, saved)
	if err != nil {
		return err
	}
	dir := command.String("dir")
	isWhole := !command.IsSet("group") && !command.IsSet("key")
	for _, group := range chosen {
		folder := dir
		if isWhole {
			folder = filepath.Join(dir, group.Name)
			err = os.MkdirAll(dir, 0o700)
		}
		if err := cmp.Or(err, restoreGroup(ctx, r, group, folder, fatal)); err != nil {
			return fmt.Errorf("the group %s: %w", group.Name, err)
		}
	}
	reportSavedBoards(r, saved, chosen)
	if r.vacant.Len() > 0 && len(r.members) == len(saved) {
		fmt.Printf("No group owned the slots %s, so %s gets them empty.\n", abbreviate(r.vacant), r.heir)
	}
	switch {
	case command.Bool("rejoin"):
		fmt.Printf("Restored %s. It serves once all other groups have answered. Start it with: rankd --dir %s --raft-addr HOST:PORT\n", chosen[0].Name, dir)
		fmt.Println(flagsReminder)
	case len(r.members) == 1 && !isWhole:
		fmt.Printf("Restored the keys of %s. Start the node with: rankd --dir %s\n", chosen[0].Name, dir)
	default:
		fmt.Println("Restored. The groups serve once all of them are up. Start the first node of each, with the same --meet:")
		for _, group := range chosen {
			folder := dir
			if isWhole {
				folder = filepath.Join(dir, group.Name)
			}
			fmt.Printf("  rankd --dir %s --group %s --port PORT --raft-addr HOST:PORT --meet RAFT-ADDR-OF-%s\n", folder, group.Name, r.members[0].Name)
		}
		fmt.Println(flagsReminder)
	}
	return nil
}

func restoreGroup(ctx context.Context, r restoration, group savedGroup, dir string, fatal func(error)) error {
	data := engine.New()
	defer data.Close()
	if err := group.load(data); err != nil {
		return err
	}
	if err := r.apply(data, group); err != nil {
		return err
	}
	return streamSnapshot(data, func(snapshot io.Reader) error { return seed(dir, interruptible(ctx, snapshot), fatal) })
}
