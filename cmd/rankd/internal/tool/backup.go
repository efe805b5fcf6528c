package tool

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	"rankd/engine"
	"rankd/raftfsm"
)

// A backup file consists of this line, a snapshot in the engine's format, and a SHA-256 of the snapshot.
const backupHeader = "rankd backup 1\n"

// Backup returns the `rankd backup` subcommand.
func Backup() *cli.Command {
	return withConnection(&cli.Command{
		Name: "backup", Usage: "copy all data of a running node into a file, or with - to standard output", ArgsUsage: "FILE", Before: needArguments(1, 1),
		Flags: []cli.Flag{&cli.BoolFlag{Name: "stale", Usage: "take what the node has, even if it is cut off from the leader"}},
	}, backup)
}

// readSnapshot asks the server to save a snapshot, and streams that snapshot to read.
func readSnapshot(ctx context.Context, client *redis.Client, allowStale bool, read func(io.Reader) error) error {
	defer closeOnSignal(ctx, client)()
	conn := client.Conn()
	defer func() { _ = conn.Close() }() // Nothing was written, so a failure to close loses nothing.
	open := []any{"SNAPSHOT", "OPEN"}
	if allowStale {
		open = append(open, "STALE")
	}
	sizeBytes, err := conn.Do(ctx, open...).Int64()
	if err != nil {
		return err
	}
	bar := newProgress("reading a snapshot", sizeBytes, true)
	defer clearProgress(bar)
	return read(io.TeeReader(&snapshotReader{ctx: ctx, conn: conn}, bar))
}

type snapshotReader struct {
	ctx   context.Context
	conn  *redis.Conn
	piece strings.Reader
	ended bool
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
	dir, err := os.Open(filepath.Dir(path))
	if err == nil {
		err = cmp.Or(dir.Sync(), dir.Close())
	}
	if err == nil {
		fmt.Printf("Saved %s.\n", path)
	}
	return err
}

// writeBackup leaves out the checksum after a failure, so that a restore refuses what a pipe has got.
func writeBackup(ctx context.Context, command *cli.Command, client *redis.Client, destination io.Writer) error {
	out, sum := bufio.NewWriterSize(destination, 1<<20), sha256.New()
	_, _ = out.WriteString(backupHeader) // Flush reports any error.
	err := readSnapshot(ctx, client, command.Bool("stale"), func(snapshot io.Reader) error {
		return engine.CheckSnapshot(io.TeeReader(snapshot, io.MultiWriter(out, sum)))
	})
	if err == nil {
		_, _ = out.Write(sum.Sum(nil))
		err = out.Flush()
	}
	if err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	return nil
}

// needPlainFile refuses folders, pipes and devices. It accepts a path that does not exist.
func needPlainFile(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s: a backup must be a plain file, not a folder, pipe or device; use - for a pipe", path)
	}
	return nil
}

// Restore returns the `rankd restore` subcommand. The function fatal must not return.
func Restore(fatal func(error)) *cli.Command {
	return &cli.Command{
		Name: "restore", Usage: "make a new single node from a backup in a file, or with - from standard input", ArgsUsage: "FILE", Before: needArguments(1, 1),
		Flags: []cli.Flag{&cli.StringFlag{Name: "dir", Usage: "the new node's data `folder`, which must be empty or missing", Required: true}},
		Action: func(ctx context.Context, command *cli.Command) error {
			return restore(ctx, command.Args().First(), command.String("dir"), fatal)
		},
	}
}

func restore(ctx context.Context, path, dir string, fatal func(error)) error {
	isData := func(entry os.DirEntry) bool { return entry.Name() != "lost+found" }
	if entries, err := os.ReadDir(dir); slices.ContainsFunc(entries, isData) {
		return fmt.Errorf("%s is in use or not empty; restore into a new folder", dir)
	} else if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	file, err := openBackup(ctx, path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // Nothing was written, so a failure to close loses nothing.
	snapshot, err := checkBackup(ctx, file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	node, err := openStopped(dir, fatal)
	if err != nil {
		return err
	}
	bar := newProgress("restoring", snapshot.Size(), true)
	err = cmp.Or(node.Seed(io.TeeReader(interruptible(ctx, snapshot), bar)), node.Close())
	clearProgress(bar)
	if err != nil {
		return fmt.Errorf("%w; delete %s before trying again", err, dir)
	}
	fmt.Printf("Restored. Start the node with: rankd --dir %s\n", dir)
	return nil
}

// openBackup copies standard input to a temporary file, because a backup is checked whole before any of it is restored.
func openBackup(ctx context.Context, path string) (*os.File, error) {
	if path != "-" {
		if err := needPlainFile(path); err != nil {
			return nil, err
		}
		return os.Open(path)
	}
	file, err := os.CreateTemp("", "rankd-restore")
	if err == nil {
		err = os.Remove(file.Name()) // The file then goes with the process, however that ends.
	}
	if err == nil {
		_, err = io.Copy(file, interruptible(ctx, os.Stdin))
	}
	if err != nil {
		_ = file.Close() // It accepts a nil file.
		return nil, fmt.Errorf("copying standard input to $TMPDIR: %w", err)
	}
	return file, nil
}

// checkBackup verifies the whole file, and returns a reader of the snapshot in it.
func checkBackup(ctx context.Context, file *os.File) (*io.SectionReader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	header, want := make([]byte, len(backupHeader)), make([]byte, sha256.Size)
	if _, err := file.ReadAt(header, 0); err != nil || string(header) != backupHeader {
		return nil, errors.New("it is not a backup that this version of rankd reads")
	}
	sizeBytes := info.Size() - int64(len(header)+len(want))
	section := func() *io.SectionReader { return io.NewSectionReader(file, int64(len(header)), max(0, sizeBytes)) }
	sum, bar := sha256.New(), newProgress("checking", sizeBytes, true)
	defer clearProgress(bar)
	switch err := engine.CheckSnapshot(io.TeeReader(interruptible(ctx, section()), io.MultiWriter(sum, bar))); {
	case errors.Is(err, errors.ErrUnsupported):
		return nil, fmt.Errorf("the backup needs a newer rankd: %w", err)
	case err != nil:
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("the backup is damaged: %w", err))
	}
	if _, err := file.ReadAt(want, info.Size()-sha256.Size); err != nil || !bytes.Equal(sum.Sum(nil), want) {
		return nil, errors.New("the backup is damaged: it fails its checksum")
	}
	return section(), nil
}

func openStopped(dir string, fatal func(error)) (*raftfsm.Node, error) {
	options := raftfsm.Options{Dir: dir, Logger: slog.New(slog.DiscardHandler), Fatal: fatal}
	options.Cluster.Self.Name = "n1" // The next start sets the node's real name and addresses.
	return raftfsm.Open(options)
}
