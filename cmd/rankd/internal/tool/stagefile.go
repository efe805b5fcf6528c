package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/rows"
)

// fileStaging is the key that collects the rows of a file, in a form that LB.LOAD can move into the target.
type fileStaging struct {
	client *redis.Client
	key    string
	target boardInfo
	level  int
	exists bool
	keeper *scoreKeeper // nil if a member's last row counts
	// spread is nil unless the target is a spread board.
	spread *spreadStaging
}

// fileBatch is a run of rows in the form of LB.STAGE.
type fileBatch struct {
	cells   []string
	lines   []int // where each row is in the file
	hasData bool
}

var errStagingLost = errors.New("the rows sent so far have expired or were deleted")

func newFileStaging(ctx context.Context, client *redis.Client, key string) (*fileStaging, error) {
	level, err := featureLevel(ctx, client)
	if err != nil {
		return nil, err
	}
	target, err := describeTarget(ctx, client, key, level)
	if err == nil && target.number("sealed") > 0 && !target.hasRules() {
		err = errors.New("it is a sealed archive, which takes no rows")
	}
	return &fileStaging{client: client, key: newStagingKey(key), target: target, level: level}, err
}

// isPlain reports whether the rows need no order among ties, no fields and no parts. No ban applies to a plain key.
func (s *fileStaging) isPlain() bool {
	return !s.target.hasTieOrder() && s.target.fieldCount() == 0 && !s.target.isSpread()
}

// matchParts gives the staging key the slots of a spread target, so that LB.LOAD moves no row between groups.
func (s *fileStaging) matchParts(ctx context.Context, key string) (err error) {
	if s.target.isSpread() {
		s.spread, err = startSpreadStaging(ctx, s.client, s.key, s.header(), "PARTSOF", key)
	}
	return err
}

func (s *fileStaging) header() []string {
	if s.isPlain() {
		return plainHeader()
	}
	header := append([]string{"BOARD", "1", "0", "0"}, arrivalRules(s.target)...)
	if n := s.target.fieldCount(); n > 0 {
		header = slices.Concat(header, []string{"FIELDS", strconv.Itoa(n)}, s.target.fields)
	}
	return header
}

// fill sends all rows, in order. It reads the next batch while the server handles the previous one.
func (s *fileStaging) fill(ctx context.Context, reader *rows.Reader) (n int, err error) {
	if s.keeper != nil {
		defer s.keeper.discard(ctx)
	}
	const batchRows, batchBytes = 5000, 1 << 20
	sent := make(chan error, 1)
	sent <- nil
	for err == nil {
		batch := fileBatch{cells: make([]string, 0, cellsPerRow*batchRows), lines: make([]int, 0, batchRows)}
		for sizeBytes := 0; err == nil && len(batch.lines) < batchRows && sizeBytes < batchBytes; {
			var row rows.Row
			row, err = reader.Next()
			if err == nil {
				batch.cells = append(batch.cells, row.Member, row.ScoreText(), s.target.tieAt(n), "", row.Data)
				batch.lines, batch.hasData = append(batch.lines, reader.Line()), batch.hasData || row.Data != ""
				n, sizeBytes = n+1, sizeBytes+len(row.Member)+len(row.Data)
			}
		}
		if failure := <-sent; failure != nil || err != nil && !errors.Is(err, io.EOF) {
			return n, cmp.Or(failure, err)
		}
		go func() { sent <- s.send(ctx, batch) }()
	}
	err = <-sent
	if err != nil || n > 0 {
		return n, err
	} else if skipped, causes := reader.Skipped(); skipped > 0 {
		return 0, fmt.Errorf("every row is bad, starting with %w", causes[0])
	}
	return 0, rows.ErrNoRows
}

func (s *fileStaging) send(ctx context.Context, batch fileBatch) (err error) {
	if batch.hasData && s.level < dumpLevel {
		return errors.New("its rows have data, and the server is at feature level 1")
	}
	cells := batch.cells
	if s.keeper != nil && len(cells) > 0 {
		cells, err = s.keeper.combine(ctx, batch)
	}
	if err != nil || len(batch.cells) == 0 {
		return err
	}
	if s.spread != nil {
		return s.sendToParts(ctx, cells)
	}
	isNew, pipeline := !s.exists, s.client.Pipeline()
	var alive *redis.BoolCmd
	if isNew {
		pipeline, s.exists = s.client.TxPipeline(), true // The key must never be without a deadline.
	} else {
		alive = pipeline.Expire(ctx, s.key, stagingLifetime)
	}
	switch {
	case len(cells) == 0: // No row has changed a score, so only the deadline is renewed.
	case s.level >= dumpLevel && (batch.hasData || !s.isPlain()):
		pipeline.Do(ctx, stageCommand(s.key, isNew, cells, s.header())...)
	default:
		if isNew && !s.isPlain() {
			pipeline.Do(ctx, arguments([]string{"LB.CREATE", s.key}, arrivalRules(s.target))...)
		}
		pipeline.Do(ctx, addCommand(s.key, cells)...)
	}
	if isNew {
		alive = pipeline.Expire(ctx, s.key, stagingLifetime)
	}
	_, err = pipeline.Exec(ctx)
	if !isNew && alive.Err() == nil && !alive.Val() {
		return errStagingLost
	}
	return err
}

func (s *fileStaging) sendToParts(ctx context.Context, cells []string) error {
	pipeline := s.client.Pipeline()
	s.spread.add(ctx, pipeline, cells)
	_, err := pipeline.Exec(ctx)
	if redis.HasErrorPrefix(err, "no such key") {
		return errStagingLost
	}
	return err
}

// load moves the rows into the target, and returns the number of their members, banned or not.
func (s *fileStaging) load(ctx context.Context, key string, replaces bool) (members int, err error) {
	staged, err := parseInfo(s.client.Do(ctx, "LB.INFO", s.key))
	if err != nil {
		return 0, err
	} else if staged.exists() && staged.number("size") == 0 {
		return 0, errors.New("every member in the file is banned (the board is unchanged)")
	}
	load := []any{"LB.LOAD", key, s.key}
	if replaces {
		load = append(load, "REPLACE")
	}
	// A signal does not cancel LB.LOAD, because only its reply tells whether the board changed.
	err = s.client.Do(context.WithoutCancel(ctx), load...).Err()
	if err != nil && !isReply(err) || redis.HasErrorPrefix(err, "UNKNOWN") {
		err = fmt.Errorf("the last step got no reply, so the board has either all the rows or none: %w", err)
	}
	return staged.rowsWithHidden(), err
}
