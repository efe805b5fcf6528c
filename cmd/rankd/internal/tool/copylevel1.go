package tool

import (
	"context"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A target of feature level 1 has no LB.STAGE. The rows go into one key, best first, as those of a file
// do. LB.LOAD then moves them into a second key, which has the rules.

func (b *boardTransfer) rowsKey() string  { return b.staging + ":rows" }
func (b *boardTransfer) rulesKey() string { return b.staging + ":rules" }

// stagingKeys lists all keys that the transfer may have made in a target of any level.
func (b *boardTransfer) stagingKeys() []string { return []string{b.staging, b.rowsKey(), b.rulesKey()} }

// level2Feature names something in the sorted set or in a piece of it that level 1 cannot hold, or returns "".
func (b *boardTransfer) level2Feature(p piece) string {
	for _, rule := range []string{"window", "min", "max", "sealed"} {
		if b.info.values[rule] != "" {
			return strings.ToUpper(rule)
		}
	}
	switch {
	case b.info.fieldCount() > 0:
		return "FIELDS"
	case b.info.number("banned") > 0:
		return "rows of banned members"
	}
	for row := range slices.Chunk(p.rows, cellsPerRow) {
		if row[dataCell] != "" {
			return "DATA"
		}
	}
	return ""
}

// stageAtLevel1 leaves the complete sorted set in b.staging after its last piece.
func (b *boardTransfer) stageAtLevel1(ctx context.Context, writes redis.Pipeliner, p piece) {
	if b.creation == nil {
		b.creation = redis.NewCmd(ctx, arguments([]string{"LB.CREATE", b.rulesKey()}, b.header[headerFixedWords:])...)
		_ = writes.Process(ctx, b.creation) // A pipeline only queues the command.
		writes.Do(ctx, arguments([]string{"LB.CREATE", b.rowsKey()}, arrivalRules(b.info))...)
	}
	if p.len() > 0 {
		writes.Do(ctx, addCommand(b.rowsKey(), p.rows)...)
	}
	writes.Expire(ctx, b.rowsKey(), stagingLifetime)
	writes.Expire(ctx, b.rulesKey(), stagingLifetime)
	b.filled = b.rowsCopied > 0 || b.info.hasRules()
	if b.cursor != "0" {
		return
	}
	if b.rowsCopied > 0 {
		writes.Do(ctx, "LB.LOAD", b.rulesKey(), b.rowsKey())
	}
	if b.info.hasRules() {
		writes.Do(ctx, "RENAME", b.rulesKey(), b.staging)
	} else if b.filled { // Only the end of a season makes a sorted set that has an order and no rules.
		writes.Do(ctx, "LB.ROTATE", b.rulesKey())
		writes.Do(ctx, "RENAME", b.rulesKey()+":season:1", b.staging)
		writes.Expire(ctx, b.staging, stagingLifetime)
	}
	writes.Del(ctx, b.rowsKey(), b.rulesKey())
}

// arrivalRules are those of a staging board that ranks the earlier of two tied rows better, if the target orders its ties.
func arrivalRules(target boardInfo) []string {
	if !target.hasTieOrder() {
		return nil
	}
	return append(target.rules("order"), "TIES", "FIRST")
}

// addCommand returns a ZADD of rows in the form of LB.STAGE.
func addCommand(key string, rows []string) []any {
	args := append(make([]any, 0, 2+2*len(rows)/cellsPerRow), "ZADD", key)
	for row := range slices.Chunk(rows, cellsPerRow) {
		args = append(args, row[scoreCell], row[memberCell])
	}
	return args
}
