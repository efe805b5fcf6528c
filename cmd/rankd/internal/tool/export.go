package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/rights"
	"rankd/cmd/rankd/internal/rows"
	"rankd/engine"
)

// Export returns the `rankd export` subcommand.
func Export() *cli.Command {
	return withConnection(&cli.Command{
		Name: "export", Usage: "write a board to standard output, best first, as of one moment", Before: needArguments(0, 0),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "key", Usage: "the `board`", Required: true},
			oneOf(&cli.StringFlag{Name: "format", Value: "csv", Usage: "`csv|jsonl`"}, "csv", "jsonl"),
			databaseFlag(),
		},
	}, export)
}

// isSmall reports whether one command can read a board without holding up writers. Row data can make few rows large.
func isSmall(info boardInfo) bool {
	const smallBytes = 16 << 20
	return info.number("size") <= smallBoardRows && info.number("memory") <= smallBytes
}

const smallBoardRows = 50_000

// export reads a small board with one command, and a large one from a snapshot. Its first read also makes
// the board catch up with any ban, erasure or reset, which the snapshot would otherwise lack.
func export(ctx context.Context, command *cli.Command, client *redis.Client) error {
	key, format := command.String("key"), command.String("format")
	level, errLevel := featureLevel(ctx, client)
	info, err := parseInfo(client.Do(ctx, "LB.INFO", key))
	switch err := cmp.Or(err, errLevel); {
	case err != nil:
		return fmt.Errorf("%q: %w", key, err)
	case !info.exists():
		return fmt.Errorf("there is no board %q", key)
	}
	if isSmall(info) {
		if listed, err := listBoard(ctx, client, key, level, smallBoardRows); err == nil {
			return listed.write(format)
		} else if rights.IsRefusal(err) {
			return err
		}
	}
	exportLarge := exportFromSnapshot
	if info.isSpread() {
		exportLarge = exportParts
	}
	errSnapshot := exportLarge(ctx, client, key, format)
	if !rights.IsRefusal(errSnapshot) {
		return errSnapshot
	}
	// A snapshot holds all keys, so a user with rights to some gets the board as far as one reply can hold it.
	listed, err := listBoard(ctx, client, key, level, math.MaxInt32-1)
	if rights.IsRefusal(err) {
		return err
	} else if err != nil {
		return fmt.Errorf("%q cannot be read with one command (%w), nor from a snapshot: %w", key, err, errSnapshot)
	}
	return listed.write(format)
}

// listedBoard is a whole board, read with one command.
type listedBoard struct {
	rows    []rows.Row
	columns rows.Columns
}

var errBoardChanged = errors.New("the board has changed meanwhile")

// listBoard uses no transaction, which would need more rights. So it checks that the rows fit the board's description.
func listBoard(ctx context.Context, client *redis.Client, key string, level, maxRows int) (listedBoard, error) {
	top := []any{"LB.TOP", key, int64(maxRows) + 1}
	if level >= dumpLevel {
		top = append(top, "WITHDATA")
	}
	pipeline := client.Pipeline()
	beforeReply, topReply, afterReply := pipeline.Do(ctx, "LB.INFO", key), pipeline.Do(ctx, top...), pipeline.Do(ctx, "LB.INFO", key)
	_, _ = pipeline.Exec(ctx) // Each reply carries its own error.
	before, errBefore := parseInfo(beforeReply)
	listed, errTop := topReply.Slice()
	after, errAfter := parseInfo(afterReply)
	if err := cmp.Or(errBefore, errTop, errAfter); err != nil {
		return listedBoard{}, err
	}
	if !before.exists() || !after.exists() || !slices.Equal(before.fields, after.fields) || len(listed) > maxRows {
		return listedBoard{}, errBoardChanged
	}
	board := listedBoard{make([]rows.Row, len(listed)), rows.Columns{HasFields: after.fieldCount() > 0}}
	for i, item := range listed {
		cells := parseTopRow(item)
		row := rows.Row{Member: cells.member, Data: cells.data}
		if board.columns.HasFields {
			row.Fields = cells.score
		} else if score, err := strconv.ParseFloat(cells.score, 64); err == nil {
			row.Score = score
		} else {
			return listedBoard{}, errBoardChanged
		}
		board.rows[i] = row
		board.columns.Include(row)
	}
	return board, nil
}

func (b listedBoard) write(format string) error {
	out := rows.NewWriter(os.Stdout, format, b.columns)
	for _, row := range b.rows {
		if err := out.Write(row); err != nil {
			return err
		}
	}
	return out.Flush()
}

func exportFromSnapshot(ctx context.Context, client *redis.Client, key, format string) error {
	spooled, err := newSpool(1)
	if err != nil {
		return err
	}
	defer spooled.close()
	run := &spoolRun{spool: spooled}
	var board engine.SortedSetFacts
	err = readSnapshot(ctx, client, key, func(snapshot io.Reader) (err error) {
		board, err = engine.ReadRows(snapshot, client.Options().DB, []byte(key), func(row engine.Row) { run.add(row, nil) })
		return err
	})
	switch {
	case err != nil:
		return err
	case !board.Found:
		return fmt.Errorf("the board %q has been deleted", key)
	case run.isEmpty(): // The rows may have gone to parts since the export began.
		if info, err := parseInfo(client.Do(ctx, "LB.INFO", key)); err != nil {
			return err
		} else if info.isSpread() {
			return exportParts(ctx, client, key, format)
		}
	}
	return spooled.write(ctx, []*spoolRun{run}, board.Ascending, format)
}
