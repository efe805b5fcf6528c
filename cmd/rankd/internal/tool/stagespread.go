package tool

// This file has the staging of a spread board, whose rows go straight to their parts.

import (
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

const reasonSpread = "it is a spread board here, which only another spread board can replace; delete it first, or leave it out with --exclude"

func (b boardInfo) isSpread() bool { return b.number("parts") > 0 }

// refusesSpread reports whether the server has refused a command because it names a spread board.
func refusesSpread(err error) bool { return redis.HasErrorPrefix(err, "SPREAD") }

// spreadStaging is a staging key that is a spread board.
type spreadStaging struct {
	key     string
	header  []string
	renewed time.Time // when the key last got its full lifetime
}

// startSpreadStaging makes an empty staging board. The placement is PARTS or PARTSOF, with its argument.
func startSpreadStaging(ctx context.Context, client *redis.Client, key string, header []string, placement ...string) (*spreadStaging, error) {
	if header[0] != "BOARD" { // Only a board with rules can be spread. LB.RESTORE makes an archive of it.
		header = slices.Concat([]string{"BOARD", "1", "0", "0"}, header[headerFixedWords:])
	}
	// No transaction can name a spread board, so the key gets its deadline while it is an ordinary one.
	transaction := client.TxPipeline()
	transaction.Do(ctx, stageCommand(key, true, nil, header)...)
	transaction.Expire(ctx, key, stagingLifetime)
	if _, err := transaction.Exec(ctx); err != nil {
		return nil, err
	}
	return &spreadStaging{key, header, time.Now()}, client.Do(ctx, arguments([]string{"LB.ALTER", key}, placement)...).Err()
}

// add queues some rows. It seldom renews the key's lifetime, because that stops all parts for a moment.
func (s *spreadStaging) add(ctx context.Context, writes redis.Pipeliner, rows []string) {
	if time.Since(s.renewed) > stagingLifetime/10 {
		writes.Expire(ctx, s.key, stagingLifetime)
		s.renewed = time.Now()
	}
	if len(rows) > 0 {
		writes.Do(ctx, stageCommand(s.key, false, rows, s.header)...)
	}
}
