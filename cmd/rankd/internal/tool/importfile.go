package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/rows"
)

func importFile(ctx context.Context, command *cli.Command, client *redis.Client) (err error) {
	file, name, key := os.Stdin, "standard input", command.String("key")
	if path := command.Args().First(); path != "" && path != "-" {
		file, err = os.Open(path)
		if err != nil {
			return err
		}
		name = path
	}
	defer func() { _ = file.Close() }() // Nothing was written, so a failure to close loses nothing.
	var sizeBytes int64
	if info, err := file.Stat(); err == nil {
		sizeBytes = info.Size()
	}
	staging := newStagingKey()
	defer client.Del(context.WithoutCancel(ctx), staging)
	if err := createStaging(ctx, client, staging, key); err != nil {
		return err
	}

	bar := newProgress("importing", sizeBytes, true)
	var n int
	reader, err := rows.NewReader(io.TeeReader(interruptible(ctx, file), bar), rows.Options{
		Format: command.String("format"), Encoding: command.String("encoding"), Delimiter: command.String("delimiter"),
		Header: command.String("header"), Decimal: command.String("decimal"), SkipLines: int(command.Uint("skip-lines")),
		MemberColumn: command.String("member-column"), ScoreColumn: command.String("score-column"), NoQuotes: command.Bool("no-quotes"),
		TotalRow: command.String("total-row"),
	})
	if err == nil {
		n, err = stage(ctx, client, staging, reader)
	}
	clearProgress(bar)
	if err != nil {
		return fmt.Errorf("%s: %w (the board is unchanged)", name, err)
	}

	load := []any{"LB.LOAD", key, staging}
	if command.Bool("replace") {
		load = append(load, "REPLACE")
	}
	// A signal does not cancel LB.LOAD, because only its reply tells whether the board changed.
	members, err := client.Do(context.WithoutCancel(ctx), load...).Int()
	if _, isReply := errors.AsType[redis.Error](err); isReply {
		return err
	} else if err != nil {
		return fmt.Errorf("the last step got no reply, so the board has either all the rows or none: %w", err)
	}
	fmt.Printf("Imported %d members into %q from %d rows, with %s.\n", members, key, n, reader.Layout())
	if members < n {
		fmt.Printf("%d rows repeat a member, whose last score counts.\n", n-members)
	}
	return nil
}

// interruptible returns a reader that fails when ctx ends, so that a signal can end the wait for a pipe or
// a terminal.
func interruptible(ctx context.Context, file io.Reader) io.Reader {
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { in.CloseWithError(errInterrupted) })
	go func() {
		_, err := io.Copy(in, file)
		in.CloseWithError(err)
	}()
	return out
}

// createStaging creates the staging board. If the target board breaks ties by arrival, the staging board
// ranks the earlier of two tied rows better.
func createStaging(ctx context.Context, client *redis.Client, staging, key string) error {
	create := []any{"LB.CREATE", staging}
	info, err := client.Do(ctx, "LB.INFO", key).Slice()
	if err != nil && !errors.Is(err, redis.Nil) {
		return fmt.Errorf("%q: %w", key, err)
	}
	if rule := func(name any) any { return info[slices.Index(info, name)+1] }; info != nil && rule("ties") != "MEMBER" {
		create = append(create, "ORDER", rule("order"), "TIES", "FIRST")
	}
	_, err = client.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		tx.Do(ctx, create...)
		tx.Expire(ctx, staging, stagingLifetime)
		return nil
	})
	return err
}

// stage sends all rows to the staging key, in order. It reads the next batch while the server handles the
// previous one.
func stage(ctx context.Context, client *redis.Client, staging string, reader rows.Reader) (n int, err error) {
	const batchRows, batchBytes = 5000, 1 << 20
	sent := make(chan error, 1)
	sent <- nil
	for err == nil {
		args := append(make([]any, 0, 2+2*batchRows), "ZADD", staging)
		for sizeBytes := 0; err == nil && len(args) < cap(args) && sizeBytes < batchBytes; {
			var row rows.Row
			row, err = reader.Next()
			if err == nil {
				args = append(args, rows.FormatScore(row.Score), row.Member)
				n, sizeBytes = n+1, sizeBytes+len(row.Member)
			}
		}
		if failure := <-sent; failure != nil || err != nil && !errors.Is(err, io.EOF) {
			return n, cmp.Or(failure, err)
		}
		go func() { sent <- sendBatch(ctx, client, staging, args) }()
	}
	err = <-sent
	if err == nil && n == 0 {
		err = rows.ErrNoRows
	}
	return n, err
}

func sendBatch(ctx context.Context, client *redis.Client, staging string, args []any) error {
	pipeline := client.Pipeline()
	alive := pipeline.Expire(ctx, staging, stagingLifetime)
	if len(args) > 2 {
		pipeline.Do(ctx, args...)
	}
	if _, err := pipeline.Exec(ctx); err != nil || alive.Val() {
		return err
	}
	return errors.New("the rows sent so far have expired or were deleted")
}
