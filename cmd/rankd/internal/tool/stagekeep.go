package tool

import (
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/rows"
)

// scoreKeeper applies --keep best or sum. The scores so far are on the server, so the importer holds only one batch.
type scoreKeeper struct {
	rule    rows.Keep
	client  *redis.Client
	staging string
	// hash names a copy of the scores, for a staging key with rules. Such a key hides the rows of banned members
	// from every read. The name is empty for a plain key.
	hash       string
	hashExists bool
}

func newScoreKeeper(s *fileStaging, sums, allowsRounding bool) *scoreKeeper {
	rule := rows.Keep{Sums: sums, HasFields: s.target.fieldCount() > 0, AllowRounding: allowsRounding}
	for field := range slices.Chunk(s.target.fields, 2) {
		rule.Ascending = append(rule.Ascending, field[1] == "ASC")
	}
	if !rule.HasFields {
		rule.Ascending = []bool{s.target.isAscending()}
	}
	k := &scoreKeeper{rule: rule, client: s.client, staging: s.key}
	if !s.isPlain() {
		k.hash = newStagingKey(s.key)
	}
	return k
}

// combine returns the rows that change a member's score, each with the score that results. The batch before
// must have been staged.
func (k *scoreKeeper) combine(ctx context.Context, batch fileBatch) ([]string, error) {
	scores, err := k.fetch(ctx, batch.cells)
	if err != nil {
		return nil, err
	}
	var changed []string
	for i, line := range batch.lines {
		row := batch.cells[i*cellsPerRow:][:cellsPerRow]
		member, changes := row[memberCell], true
		if kept, isKnown := scores[member]; isKnown {
			row[scoreCell], changes, err = k.rule.Combine(kept, row[scoreCell])
			if err != nil {
				return nil, fmt.Errorf("line %d: the member %.60q: %w", line, member, err)
			}
		}
		if changes || k.rule.Sums && row[dataCell] != "" {
			scores[member], changed = row[scoreCell], append(changed, row...)
		}
	}
	return changed, k.store(ctx, changed)
}

// fetch returns the scores that earlier batches have given to the members of these rows.
func (k *scoreKeeper) fetch(ctx context.Context, cells []string) (map[string]string, error) {
	read, members := []string{"ZMSCORE", k.staging}, make([]string, 0, len(cells)/cellsPerRow)
	if k.hash != "" {
		read = []string{"HMGET", k.hash}
	}
	for row := range slices.Chunk(cells, cellsPerRow) {
		members = append(members, row[memberCell])
	}
	reply, err := k.client.Do(ctx, arguments(read, members)...).Slice()
	if err != nil {
		return nil, err
	}
	scores := make(map[string]string, len(members))
	for i, score := range flatten(nil, reply) {
		if score != "" {
			scores[members[i]] = score
		}
	}
	return scores, nil
}

func (k *scoreKeeper) store(ctx context.Context, cells []string) error {
	if k.hash == "" {
		return nil
	}
	var pairs []string
	for row := range slices.Chunk(cells, cellsPerRow) {
		pairs = append(pairs, row[memberCell], row[scoreCell])
	}
	transaction := k.client.TxPipeline() // The key must never be without a deadline.
	existed := transaction.Expire(ctx, k.hash, stagingLifetime)
	if len(pairs) > 0 {
		transaction.HSet(ctx, k.hash, pairs)
		transaction.Expire(ctx, k.hash, stagingLifetime)
	}
	if _, err := transaction.Exec(ctx); err != nil {
		return err
	} else if k.hashExists && !existed.Val() {
		return errStagingLost
	}
	k.hashExists = true
	return nil
}

// discard deletes the copy of the scores. If that fails, the copy expires.
func (k *scoreKeeper) discard(ctx context.Context) {
	if k.hash != "" {
		k.client.Del(context.WithoutCancel(ctx), k.hash)
	}
}
