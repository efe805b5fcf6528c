package tool

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/urfave/cli/v3"

	"rankd/engine"
	"rankd/raftfsm"
)

// Restore returns the `rankd restore` subcommand. The function fatal must not return.
func Restore(fatal func(error)) *cli.Command {
	return &cli.Command{
		Name: "restore", Usage: "make a new single node from a backup in a file, with - from standard input, or from the folder of backup --follow",
		ArgsUsage: "FILE | DIR", Before: needArguments(1, 1),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "dir", Usage: "the new node's data `folder`, which must be empty or missing", Required: true},
			&cli.StringFlag{Name: "until", Usage: "restore DIR as of this `time`, such as 2026-05-04T13:20:00Z, or in Unix milliseconds", DefaultText: "its end"},
		},
		Action: func(ctx context.Context, command *cli.Command) error { return restore(ctx, command, fatal) },
	}
}

func restore(ctx context.Context, command *cli.Command, fatal func(error)) error {
	path, dir := command.Args().First(), command.String("dir")
	isData := func(entry os.DirEntry) bool { return entry.Name() != "lost+found" }
	if entries, err := os.ReadDir(dir); slices.ContainsFunc(entries, isData) {
		return fmt.Errorf("%s is in use or not empty; restore into a new folder", dir)
	} else if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	seed := func(snapshot io.Reader) error {
		node, err := openStopped(dir, fatal)
		if err != nil {
			return err
		}
		if err := cmp.Or(node.Seed(snapshot), node.Close()); err != nil {
			return fmt.Errorf("%w; delete %s before trying again", err, dir)
		}
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir() && path != "-":
		err = readArchive(ctx, command, seed)
	case !command.IsSet("until"):
		err = readBackup(ctx, path, seed)
	case err == nil || path == "-":
		err = errors.New("--until needs the folder of rankd backup --follow, because a backup holds only one moment")
	}
	if err == nil {
		fmt.Printf("Restored. Start the node with: rankd --dir %s\n", dir)
	}
	return err
}

// readBackup checks a whole backup, and then streams its snapshot to read.
func readBackup(ctx context.Context, path string, read func(snapshot io.Reader) error) error {
	file, err := openBackup(ctx, path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // Nothing was written, so a failure to close loses nothing.
	snapshot, err := checkBackup(ctx, file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	bar := newProgress("restoring", snapshot.Size(), true)
	defer clearProgress(bar)
	return read(io.TeeReader(interruptible(ctx, snapshot), bar))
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
