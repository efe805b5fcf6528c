package tool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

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

// export reads a small board with one command. For a large board that command would hold up writers, so
// export reads it from a snapshot instead.
func export(ctx context.Context, command *cli.Command, client *redis.Client) error {
	const smallBoard = 50_000
	key, out := command.String("key"), rows.NewWriter(os.Stdout, command.String("format"))
	tx := client.TxPipeline()
	typeName, size, top := tx.Type(ctx, key), tx.ZCard(ctx, key), tx.Do(ctx, "LB.TOP", key, smallBoard)
	_, _ = tx.Exec(ctx) // Each reply carries its own error.
	switch {
	case typeName.Val() == "none":
		return fmt.Errorf("there is no board %q", key)
	case size.Err() != nil:
		return fmt.Errorf("%q: %w", key, size.Err())
	case size.Val() > smallBoard || top.Err() != nil:
		return exportFromSnapshot(ctx, client, key, out)
	}
	listed, _ := top.Slice()
	for _, row := range listed {
		cells := row.([]any)
		score, _ := strconv.ParseFloat(cells[2].(string), 64)
		if err := out.Write(rows.Row{Member: cells[1].(string), Score: score}); err != nil {
			return err
		}
	}
	return out.Flush()
}

func exportFromSnapshot(ctx context.Context, client *redis.Client, key string, out *rows.Writer) error {
	file, err := os.CreateTemp("", "rankd-export")
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	// A removed file stays usable while it is open, and disappears however the export ends.
	if err := os.Remove(file.Name()); err != nil {
		return err
	}
	spooled := &spool{file: file, offsets: []int64{0}}
	var board engine.SortedSetFacts
	err = readSnapshot(ctx, client, false, func(snapshot io.Reader) (err error) {
		board, err = engine.ReadSortedSet(snapshot, client.Options().DB, []byte(key), spooled.add)
		return err
	})
	spooled.flush()
	if err == nil && !board.Found {
		err = fmt.Errorf("the board %q has been deleted", key)
	}
	err = cmp.Or(err, spooled.err)
	if err != nil {
		return err
	}
	return cmp.Or(spooled.replay(ctx, !board.Ascending, out), out.Flush())
}

// spool keeps rows on disk in blocks, so that they can be read back in reverse order.
type spool struct {
	file      *os.File
	offsets   []int64 // where each block starts, and where the last one ends
	block     []rows.Row
	sizeBytes int
	err       error
}

func (s *spool) add(member []byte, score float64) {
	const blockBytes, rowBytes = 1 << 20, 24
	s.block = append(s.block, rows.Row{Member: string(member), Score: score})
	s.sizeBytes += rowBytes + len(member)
	if s.sizeBytes > blockBytes {
		s.flush()
	}
}

func (s *spool) flush() {
	var encoded bytes.Buffer
	s.err = cmp.Or(s.err, gob.NewEncoder(&encoded).Encode(s.block))
	n, err := encoded.WriteTo(s.file)
	s.offsets, s.err = append(s.offsets, s.offsets[len(s.offsets)-1]+n), cmp.Or(s.err, err)
	s.block, s.sizeBytes = s.block[:0], 0
}

func (s *spool) replay(ctx context.Context, reversed bool, out *rows.Writer) error {
	blocks := len(s.offsets) - 1
	bar := newProgress("writing", s.offsets[blocks], true)
	defer clearProgress(bar)
	for i := 0; i < blocks && ctx.Err() == nil; i++ {
		at := i
		if reversed {
			at = blocks - 1 - i
		}
		var block []rows.Row
		encoded := io.NewSectionReader(s.file, s.offsets[at], s.offsets[at+1]-s.offsets[at])
		if err := gob.NewDecoder(encoded).Decode(&block); err != nil {
			return err
		}
		_ = bar.Add64(encoded.Size())
		if reversed {
			slices.Reverse(block)
		}
		for _, row := range block {
			if err := out.Write(row); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}
