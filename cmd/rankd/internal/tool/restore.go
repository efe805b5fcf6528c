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
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "dir", Usage: "the new node's data `folder`, which must be empty or missing; several groups each get a folder in it", Required: true},
			&cli.StringFlag{Name: "until", Usage: "restore DIR as of this `time`, such as 2026-05-04T13:20:00Z, or in Unix milliseconds", DefaultText: "its end"},
		}, restoreGroupFlags()...),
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
	if err := checkRestoreGroupFlags(command); err != nil {
		return err
	}
	to := restoreTarget{
		single: func(snapshot io.Reader) error {
			if command.IsSet("group") {
				return errors.New("--group needs the data of several groups, and this is that of one node or cluster")
			}
			return seed(dir, snapshot, fatal)
		},
		groups: func(saved []savedGroup) error { return restoreGroups(ctx, command, saved, fatal) },
	}
	var isSingle bool
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir() && path != "-":
		isSingle, err = readArchive(ctx, command, to)
	case !command.IsSet("until"):
		isSingle, err = readAnyBackup(ctx, path, to)
	case err == nil || path == "-":
		err = errors.New("--until needs the folder of rankd backup --follow, because a backup holds only one moment")
	}
	if err == nil && isSingle {
		fmt.Printf("Restored. Start the node with: rankd --dir %s\n", dir)
	}
	return err
}

// restoreTarget takes either the data of a node or cluster, or that of several groups.
type restoreTarget struct {
	single func(snapshot io.Reader) error
	groups func([]savedGroup) error
}

func seed(dir string, snapshot io.Reader, fatal func(error)) error {
	node, err := openStopped(dir, fatal)
	if err != nil {
		return err
	}
	if err := cmp.Or(node.Seed(snapshot), node.Close()); err != nil {
		return fmt.Errorf("%w; delete %s before trying again", err, dir)
	}
	return nil
}

func readAnyBackup(ctx context.Context, path string, to restoreTarget) (isSingle bool, err error) {
	err = withBackup(ctx, path, func(file *io.SectionReader) error {
		isSingle = !hasHeader(file, groupsHeader)
		if isSingle {
			return readSingleBackup(ctx, path, file, to.single)
		}
		saved, err := groupsInBackup(ctx, file)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return to.groups(saved)
	})
	return isSingle, err
}

// readBackup checks a whole backup of one node or group, and then streams its snapshot to read.
func readBackup(ctx context.Context, path string, read func(snapshot io.Reader) error) error {
	return withBackup(ctx, path, func(file *io.SectionReader) error { return readSingleBackup(ctx, path, file, read) })
}

func readSingleBackup(ctx context.Context, path string, file *io.SectionReader, read func(snapshot io.Reader) error) error {
	snapshot, err := checkBackup(ctx, file)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return readChecked(ctx, snapshot, read)
}

func readChecked(ctx context.Context, snapshot *io.SectionReader, read func(io.Reader) error) error {
	bar := newProgress("restoring", snapshot.Size(), true)
	defer clearProgress(bar)
	return read(io.TeeReader(interruptible(ctx, snapshot), bar))
}

func withBackup(ctx context.Context, path string, use func(*io.SectionReader) error) error {
	file, err := openBackup(ctx, path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // Nothing was written, so a failure to close loses nothing.
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return use(io.NewSectionReader(file, 0, info.Size()))
}

func hasHeader(file io.ReaderAt, want string) bool {
	header := make([]byte, len(want))
	_, err := file.ReadAt(header, 0)
	return err == nil && string(header) == want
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
func checkBackup(ctx context.Context, file *io.SectionReader) (*io.SectionReader, error) {
	if !hasHeader(file, backupHeader) {
		return nil, errors.New("it is not a backup that this version of rankd reads")
	}
	want := make([]byte, sha256.Size)
	sizeBytes := file.Size() - int64(len(backupHeader)+len(want))
	section := func() *io.SectionReader {
		return io.NewSectionReader(file, int64(len(backupHeader)), max(0, sizeBytes))
	}
	sum, bar := sha256.New(), newProgress("checking", sizeBytes, true)
	defer clearProgress(bar)
	switch err := engine.CheckSnapshot(io.TeeReader(interruptible(ctx, section()), io.MultiWriter(sum, bar))); {
	case errors.Is(err, errors.ErrUnsupported):
		return nil, fmt.Errorf("the backup needs a newer rankd: %w", err)
	case err != nil:
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("the backup is damaged: %w", err))
	}
	if _, err := file.ReadAt(want, file.Size()-sha256.Size); err != nil || !bytes.Equal(sum.Sum(nil), want) {
		return nil, errors.New("the backup is damaged: it fails its checksum")
	}
	return section(), nil
}

func openStopped(dir string, fatal func(error)) (*raftfsm.Node, error) {
	options := raftfsm.Options{Dir: dir, Logger: slog.New(slog.DiscardHandler), Fatal: fatal}
	options.Cluster.Self.Name = "n1" // The next start sets the node's real name and addresses.
	return raftfsm.Open(options)
}
