package tool

// This file has the format of a backup of several groups, and takes such a backup.

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/archive"
	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
	"rankd/engine/handover"
	"rankd/engine/slot"
)

// A backup of several groups consists of this line, a line of JSON with a manifestEntry for each group, a SHA-256
// of that second line, and then an ordinary backup of each group in the same order.
const groupsHeader = "rankd backup 2\n"

// maxManifestBytes allows for the most groups, each with a table as fragmented as can be expected.
const maxManifestBytes = 256 << 20

type manifestEntry struct {
	groups.Listed
	SnapshotBytes int64              `json:"snapshot_bytes"`
	Table         *handover.Table    `json:"table"` // the one in the snapshot
	SpreadKeys    []engine.SpreadKey `json:"spread_keys,omitempty"`
	Time          int                `json:"time,omitempty"` // when the snapshot was opened, in Unix milliseconds
}

func (e manifestEntry) backupBytes() int64 {
	return int64(len(backupHeader)) + e.SnapshotBytes + sha256.Size
}

// isSharded reports whether the server has refused a command because it needs the name of a group.
func isSharded(err error) bool { return redis.HasErrorPrefix(err, "SHARDED") }

// groupOfKey returns the name of the group that is thought to have a key.
func groupOfKey(ctx context.Context, client *redis.Client, key string) (string, error) {
	all, err := archive.ListGroups(ctx, client)
	for _, group := range all {
		if group.Slots.Has(slot.Of([]byte(key))) {
			return group.Name, nil
		}
	}
	return "", cmp.Or(err, fmt.Errorf("no group is known to own the slot of %q", key))
}

// groupSnapshot is an open snapshot of one group. It has a client of its own, because a pool would limit the number of groups.
type groupSnapshot struct {
	manifestEntry
	client *redis.Client
	reader *snapshotReader
}

func (s *groupSnapshot) open(ctx context.Context, server *redis.Options, allowStale bool) (err error) {
	s.close()
	if s.client, err = dial(ctx, sameLogin(server)); err != nil {
		return err
	}
	closeOnSignal(ctx, s.client)
	if s.reader, err = requestSnapshot(ctx, s.client.Conn(), s.Name, allowStale); err != nil {
		return fmt.Errorf("the group %s: %w", s.Name, err)
	}
	s.SnapshotBytes = s.reader.sizeBytes
	s.Time = int(time.Now().UnixMilli())
	if s.SpreadKeys, err = askSpreadKeys(ctx, s.reader.conn.Do, "SNAPSHOT", "BOARDS"); err != nil {
		return err
	}
	s.Table, err = s.reader.table()
	return err
}

func (s *groupSnapshot) close() {
	if s.client != nil {
		_ = s.client.Close() // Nothing was written.
	}
	s.client, s.Table = nil, nil
}

// writeGroups backs up all groups. Their snapshots start at about the same moment, and are read one after another.
func writeGroups(ctx context.Context, client *redis.Client, allowStale bool, destination io.Writer) error {
	ctx, closeAll := context.WithCancel(ctx)
	defer closeAll()
	snapshots, err := openWholeBoards(ctx, client, allowStale)
	if err != nil {
		return err
	}
	var manifest []manifestEntry
	var totalBytes int64
	for _, s := range snapshots {
		s.Slots = slot.Set{} // The table says more than the hint.
		manifest, totalBytes = append(manifest, s.manifestEntry), totalBytes+s.SnapshotBytes
	}
	line, _ := json.Marshal(manifest) // It cannot fail.
	line = append(line, '\n')
	sum := sha256.Sum256(line)
	if _, err := destination.Write(slices.Concat([]byte(groupsHeader), line, sum[:])); err != nil {
		return err
	}
	bar := newProgress("reading the snapshots", totalBytes, true)
	defer clearProgress(bar)
	for _, s := range snapshots {
		if err := encodeBackup(destination, io.TeeReader(s.reader, bar)); err != nil {
			return fmt.Errorf("the group %s: %w", s.Name, err)
		}
		s.close()
	}
	return nil
}

// openGroups returns snapshots that have a copy of every slot between them. A slot that has moved from a later
// snapshot to an earlier one is in neither, and its new owner then saves another snapshot. If that one lacks it too, no group has it.
func openGroups(ctx context.Context, client *redis.Client, allowStale bool) ([]*groupSnapshot, error) {
	const maxRounds = 50
	var snapshots []*groupSnapshot
	var missing handover.Claims
	for range maxRounds {
		// The list is read again in each round, because the slots may have gone to a new group.
		listed, err := archive.ListGroups(ctx, client)
		if err != nil {
			return nil, err
		}
		earlier := snapshots
		snapshots = make([]*groupSnapshot, len(listed))
		failures, isComplete := make([]error, len(listed)), len(listed) == len(earlier)
		var opening sync.WaitGroup
		for i, group := range listed {
			s := &groupSnapshot{manifestEntry: manifestEntry{Listed: group}}
			if j := slices.IndexFunc(earlier, func(s *groupSnapshot) bool { return s.ID == group.ID }); j >= 0 {
				s = earlier[j]
			}
			snapshots[i] = s
			if s.Table == nil || missing.OwnedBy(group.Name).Len() > 0 {
				isComplete = false
				opening.Go(func() { failures[i] = s.open(ctx, client.Options(), allowStale) })
			}
		}
		opening.Wait()
		if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
			return nil, failures[i]
		} else if isComplete {
			return snapshots, nil
		}
		var tables []*handover.Table
		for _, s := range snapshots {
			tables = append(tables, s.Table)
		}
		before := missing
		_, missing = handover.Reconcile(tables)
		if len(missing) > 0 && slices.Equal(missing, before) && confirmLoss(ctx, client, missing, allowStale) {
			return snapshots, nil
		}
	}
	return nil, errors.New("some slots were in none of the groups' snapshots, time after time; see rankd cluster verify")
}

// confirmLoss warns of slots that their last owner has lacked in a snapshot that it saved after it got them.
// A stale snapshot may merely be behind, so then the groups must say that nobody owns them.
func confirmLoss(ctx context.Context, client *redis.Client, missing handover.Claims, allowStale bool) bool {
	var lost slot.Set
	for _, claim := range missing {
		lost.AddRange(claim.First, claim.Last)
	}
	if allowStale {
		if status, err := askGroups(ctx, client); err != nil || lost.Without(lackingOwners(status)).Len() > 0 {
			return false
		}
	}
	fmt.Fprintf(os.Stderr, "Warning: no group owns the slots %s, so the backup has none of their keys.\n", abbreviate(lost))
	return true
}

// readManifest reads what follows groupsHeader, and returns the offset of the first group's backup.
func readManifest(file *io.SectionReader) (manifest []manifestEntry, offset int64, err error) {
	reader := bufio.NewReader(io.NewSectionReader(file, int64(len(groupsHeader)), maxManifestBytes))
	line, _ := reader.ReadBytes('\n') // The checksum fails for a line that is cut short.
	sum, want := sha256.Sum256(line), make([]byte, sha256.Size)
	if _, err := io.ReadFull(reader, want); err != nil || !bytes.Equal(sum[:], want) || json.Unmarshal(line, &manifest) != nil {
		return nil, 0, errors.New("the backup is damaged: its list of groups fails its checksum")
	}
	offset = int64(len(groupsHeader) + len(line) + sha256.Size)
	end := offset
	for _, entry := range manifest {
		if entry.Table == nil || entry.Table.Group != entry.Name || !groups.IsName(entry.Name) || entry.SnapshotBytes < 0 {
			return nil, 0, errors.New("the backup is damaged: its list of groups is malformed")
		}
		end += entry.backupBytes()
	}
	if end != file.Size() || len(manifest) == 0 {
		return nil, 0, fmt.Errorf("the backup is damaged: it has %d bytes, and should have %d", file.Size(), end)
	}
	return manifest, offset, nil
}
