package tool

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	"rankd/cmd/rankd/internal/archive"
	"rankd/engine"
	"rankd/engine/handover"
	"rankd/engine/slot"
)

// A backup file consists of this line, a snapshot in the engine's format, and a SHA-256 of the snapshot.
const backupHeader = "rankd backup 1\n"

// Backup returns the `rankd backup` subcommand.
func Backup() *cli.Command {
	command := withConnection(&cli.Command{
		Name: "backup", Usage: "copy all data of a running node, or of all groups, into a file, or with - to standard output", ArgsUsage: "FILE | --follow DIR",
		Flags: append(archiveFlags(), &cli.BoolFlag{Name: "stale", Usage: "take what the node has, even if it is cut off from the leader"}),
	}, backup)
	once := command.Action
	command.Action = func(ctx context.Context, command *cli.Command) error {
		if err := checkBackupArguments(ctx, command); err != nil {
			return err
		}
		if command.IsSet("follow") {
			return keepArchive(ctx, command)
		}
		return once(ctx, command)
	}
	return command
}

func checkBackupArguments(ctx context.Context, command *cli.Command) error {
	files, follows := 1, command.IsSet("follow")
	if follows {
		files = 0
	}
	if follows && command.IsSet("stale") {
		return errors.New("--stale does not work with --follow")
	}
	for _, flag := range archiveFlags() {
		if name := flag.Names()[0]; !follows && command.IsSet(name) {
			return fmt.Errorf("--%s needs --follow", name)
		}
	}
	_, err := needArguments(files, files)(ctx, command)
	return err
}

// readSnapshot asks the server to save a snapshot with a key, and streams that snapshot to read.
func readSnapshot(ctx context.Context, client *redis.Client, key string, read func(io.Reader) error) error {
	err := withSnapshot(ctx, client, "", false, withProgress(read))
	if !isSharded(err) {
		return err
	}
	group, err := groupOfKey(ctx, client, key)
	if err != nil {
		return err
	}
	return withSnapshot(ctx, client, group, false, func(snapshot *snapshotReader) error {
		table, err := snapshot.table()
		if err != nil {
			return err
		}
		if owned := table.Owned(); !owned.Has(slot.Of([]byte(key))) {
			return fmt.Errorf("%q has just moved to another group; try again", key)
		}
		return withProgress(read)(snapshot)
	})
}

func withProgress(read func(io.Reader) error) func(*snapshotReader) error {
	return func(snapshot *snapshotReader) error {
		bar := newProgress("reading a snapshot", snapshot.sizeBytes, true)
		defer clearProgress(bar)
		return read(io.TeeReader(snapshot, bar))
	}
}

// withSnapshot needs the name of a group if sharding is on, and otherwise an empty one.
func withSnapshot(ctx context.Context, client *redis.Client, group string, allowStale bool, use func(*snapshotReader) error) error {
	defer closeOnSignal(ctx, client)()
	conn := client.Conn()
	defer func() { _ = conn.Close() }() // Nothing was written, so a failure to close loses nothing.
	snapshot, err := requestSnapshot(ctx, conn, group, allowStale)
	if err != nil {
		return err
	}
	return use(snapshot)
}

func requestSnapshot(ctx context.Context, conn *redis.Conn, group string, allowStale bool) (*snapshotReader, error) {
	open := []any{"SNAPSHOT", "OPEN"}
	if allowStale {
		open = append(open, "STALE")
	}
	sizeBytes, err := conn.Do(ctx, withGroup(group, open...)...).Int64()
	return &snapshotReader{ctx: ctx, conn: conn, sizeBytes: sizeBytes}, err
}

type snapshotReader struct {
	ctx       context.Context
	conn      *redis.Conn
	sizeBytes int64
	piece     strings.Reader
	ended     bool
}

func (r *snapshotReader) Read(buffer []byte) (int, error) {
	if r.piece.Len() == 0 && !r.ended {
		piece, err := r.conn.Do(r.ctx, "SNAPSHOT", "READ").Text()
		if err != nil {
			return 0, err
		}
		r.piece.Reset(piece)
		r.ended = piece == ""
	}
	return r.piece.Read(buffer)
}

// table returns the slots of a group's snapshot.
func (r *snapshotReader) table() (*handover.Table, error) {
	text, err := r.conn.Do(r.ctx, "SNAPSHOT", "SLOTS").Text()
	if err != nil {
		return nil, err
	}
	table := new(handover.Table)
	return table, json.Unmarshal([]byte(text), table)
}

// backup writes to a temporary file, so that only a complete and synced backup replaces an existing one.
func backup(ctx context.Context, command *cli.Command, client *redis.Client) error {
	path := command.Args().First()
	if path == "-" && term.IsTerminal(int(os.Stdout.Fd())) {
		return errors.New("a backup is binary; send the output to a pipe or a file")
	} else if path == "-" {
		return writeBackup(ctx, command, client, os.Stdout)
	}
	if err := needPlainFile(path); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".unfinished")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	defer func() { _ = os.Remove(file.Name()) }() // After a successful rename, there is nothing to remove.
	if err := cmp.Or(writeBackup(ctx, command, client, file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	if err := archive.SyncFolder(filepath.Dir(path)); err != nil {
		return err
	}
	fmt.Printf("Saved %s.\n", path)
	return nil
}

func writeBackup(ctx context.Context, command *cli.Command, client *redis.Client, destination io.Writer) error {
	allowStale := command.Bool("stale")
	err := withSnapshot(ctx, client, "", allowStale, withProgress(func(snapshot io.Reader) error { return encodeBackup(destination, snapshot) }))
	if isSharded(err) {
		err = writeGroups(ctx, client, allowStale, destination)
	}
	if err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	return nil
}

// encodeBackup leaves out the checksum after a failure, so that a restore refuses what a pipe has got.
func encodeBackup(destination io.Writer, snapshot io.Reader) error {
	out, sum := bufio.NewWriterSize(destination, 1<<20), sha256.New()
	_, _ = out.WriteString(backupHeader) // Flush reports any error.
	if err := engine.CheckSnapshot(io.TeeReader(snapshot, io.MultiWriter(out, sum))); err != nil {
		return err
	}
	_, _ = out.Write(sum.Sum(nil))
	return out.Flush()
}

// needPlainFile refuses folders, pipes and devices. It accepts a path that does not exist.
func needPlainFile(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s: a backup must be a plain file, not a folder, pipe or device; use - for a pipe", path)
	}
	return nil
}
