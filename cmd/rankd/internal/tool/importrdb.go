package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/rdb"
	"rankd/cmd/rankd/internal/rdbload"
)

func newLoader(ctx context.Context, client *redis.Client) (rdbload.Loader, error) {
	level, err := featureLevel(ctx, client)
	if err == nil {
		err = requireTransactions(ctx, client)
	}
	isSharded := err == nil && level >= dumpLevel && refusesCrossSlot(ctx, client)
	return rdbload.Loader{NewStagingKey: newStagingKey, StagingLifetime: stagingLifetime, IsAtLevel1: level == 1, IsSharded: isSharded}, err
}

func importRDB(ctx context.Context, command *cli.Command, client *redis.Client) error {
	path := command.Args().First()
	loader, err := newFileLoader(ctx, command, client)
	if err != nil {
		return err
	}
	file, err := openSnapshot(ctx, path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // It is only read.
	var survey *rdbload.Survey
	err = file.read(ctx, "checking", func(snapshot io.Reader) (err error) {
		survey, err = loader.Check(snapshot)
		return err
	})
	switch {
	case errors.Is(err, rdb.ErrNotRDB):
		return fmt.Errorf("%s: %w; to load a file of scores, name its board with --key, and unpack a compressed RDB file first", path, err)
	case err != nil:
		return fmt.Errorf("%s: %w (nothing was imported)", path, err)
	case command.IsSet("db") && len(survey.Databases) > 1:
		return fmt.Errorf("%s has keys in the databases %v, and --db would mix them (nothing was imported)", path, survey.Databases)
	}
	var counts rdbload.Counts
	err = file.read(ctx, "loading", func(snapshot io.Reader) (err error) {
		counts, err = loader.Load(snapshot, survey)
		return err
	})
	if err != nil {
		return fmt.Errorf("%s, with at least %d of %d keys imported: %w", path, counts.Loaded, survey.Keys, err)
	}
	summarizeSnapshot(counts, survey)
	return nil
}

func newFileLoader(ctx context.Context, command *cli.Command, client *redis.Client) (rdbload.Loader, error) {
	loader, err := newLoader(ctx, client)
	filter, hasOneDB, onlyDB := newKeyFilter(command), command.IsSet("db"), command.Int("db")
	loader.Place = func(db int, key []byte) (int, bool) {
		if hasOneDB {
			db = onlyDB
		}
		return db, filter.takes(key)
	}
	// A signal stops the reading of the file instead, so that the staging keys can still be removed.
	ctx = context.WithoutCancel(ctx)
	loader.Commit = func(writes []rdbload.Write) error {
		parts := [][]rdbload.Write{writes}
		if loader.IsSharded {
			parts = slices.Collect(maps.Values(rdbload.BySlot(writes)))
		}
		pipeline := client.Pipeline()
		var transactions []*rdbload.Transaction
		for _, part := range parts {
			transactions = append(transactions, rdbload.Queue(ctx, pipeline, client.Options().DB, part))
		}
		_, _ = pipeline.Exec(ctx) // Each reply carries its own error.
		var first error
		for i, transaction := range transactions {
			err := rdbload.ExplainSpread(ctx, client, parts[i], transaction.Err())
			if spread, isSpread := errors.AsType[*rdbload.SpreadError](err); isSpread && !command.Bool("replace") {
				var others []rdbload.Write
				others, err = spread.SkipExisting(parts[i])
				if len(others) > 0 {
					err = loader.Commit(others)
				}
			}
			first = cmp.Or(first, err)
		}
		return first
	}
	if !command.Bool("replace") {
		loader.OnExisting = func(db int, key []byte) {
			sayAboutKey("skipped", string(key), db, reasonExists)
		}
	}
	return loader, err
}

func summarizeSnapshot(counts rdbload.Counts, survey *rdbload.Survey) {
	fmt.Printf("Imported %d keys and skipped %d.\n", counts.Loaded, counts.Existing)
	note := func(count int, format string) {
		if count > 0 {
			fmt.Printf(format+"\n", count)
		}
	}
	note(counts.Expired, "%d more keys had expired.")
	note(survey.Functions, "%d libraries of functions were left out, because rankd has no functions.")
}

// snapshotFile can be read more than once.
type snapshotFile struct{ *os.File }

// openSnapshot copies a pipe to a temporary file, because the whole snapshot is checked before any of it is loaded.
func openSnapshot(ctx context.Context, path string) (snapshotFile, error) {
	source := os.Stdin
	if path != "-" {
		var err error
		source, err = os.Open(path)
		if err != nil {
			return snapshotFile{}, err
		}
	}
	if info, err := source.Stat(); err == nil && info.Mode().IsRegular() {
		return snapshotFile{source}, nil
	}
	defer func() { _ = source.Close() }() // It is only read.
	file, err := rdbload.NewTempFile()
	if err != nil {
		return snapshotFile{}, err
	}
	copied := make(chan error, 1)
	go func() { // Nothing interrupts a read of standard input.
		_, err := io.Copy(file, source)
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		_ = file.Close()
	}
	return snapshotFile{file}, err
}

// read calls consume with the file from its start, and shows the progress.
func (f snapshotFile) read(ctx context.Context, label string, consume func(io.Reader) error) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	bar := newProgress(label, info.Size(), true)
	defer clearProgress(bar)
	return consume(interruptibleReader{ctx, io.TeeReader(io.NewSectionReader(f, 0, math.MaxInt64), bar)})
}

type interruptibleReader struct {
	ctx    context.Context
	source io.Reader
}

func (r interruptibleReader) Read(data []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.source.Read(data)
}
