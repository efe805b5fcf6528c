package tool

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/rows"
	"rankd/engine/part"
)

// scoreKeeper applies --keep best or sum. The scores so far are on the server, so the importer holds only one batch.
type scoreKeeper struct {
	rule    rows.Keep
	client  *redis.Client
	staging string
	// hashes hold a copy of the scores, for a staging key with rules. Such a key hides the rows of banned members
	// from every read. A plain key has none, and a spread board has several, because one group may be too small.
	hashes     []string
	hashExists []bool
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
	const mostHashes = 64
	for range min(s.target.number("parts"), mostHashes) {
		k.hashes = append(k.hashes, newStagingKey(rand.Text()))
	}
	if !s.isPlain() && len(k.hashes) == 0 {
		k.hashes = []string{newStagingKey(s.key)}
	}
	k.hashExists = make([]bool, len(k.hashes))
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
	read, keys := "HMGET", k.hashes
	if len(keys) == 0 {
		read, keys = "ZMSCORE", []string{k.staging}
	}
	members, replies, pipeline := divideRows(cells, len(keys), memberCell), map[int]*redis.Cmd{}, k.client.Pipeline()
	for i, key := range keys {
		if len(members[i]) > 0 {
			replies[i] = pipeline.Do(ctx, arguments([]string{read, key}, members[i])...)
		}
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		return nil, err
	}
	scores := make(map[string]string, len(cells)/cellsPerRow)
	for i, reply := range replies {
		for j, score := range flatten(nil, reply.Val()) {
			if score != "" {
				scores[members[i][j]] = score
			}
		}
	}
	return scores, nil
}

// divideRows deals rows into n lists by their members, and keeps only the cells up to lastCell.
func divideRows(cells []string, n, lastCell int) [][]string {
	lists := make([][]string, n)
	for row := range slices.Chunk(cells, cellsPerRow) {
		i := part.Of([]byte(row[memberCell]), n)
		lists[i] = append(lists[i], row[:lastCell+1]...)
	}
	return lists
}

// store writes to all hashes at once. Each needs a transaction of its own, because their slots differ.
func (k *scoreKeeper) store(ctx context.Context, cells []string) error {
	if len(k.hashes) == 0 {
		return nil
	}
	failures := make([]error, len(k.hashes))
	var storing sync.WaitGroup
	for i, pairs := range divideRows(cells, len(k.hashes), scoreCell) {
		storing.Go(func() { failures[i] = k.storeIn(ctx, i, pairs) })
	}
	storing.Wait()
	return cmp.Or(failures...)
}

func (k *scoreKeeper) storeIn(ctx context.Context, i int, pairs []string) error {
	transaction := k.client.TxPipeline() // The key must never be without a deadline.
	existed := transaction.Expire(ctx, k.hashes[i], stagingLifetime)
	if len(pairs) > 0 {
		transaction.HSet(ctx, k.hashes[i], pairs)
		transaction.Expire(ctx, k.hashes[i], stagingLifetime)
	}
	if _, err := transaction.Exec(ctx); err != nil {
		return err
	} else if k.hashExists[i] && !existed.Val() {
		return errStagingLost
	}
	k.hashExists[i] = k.hashExists[i] || len(pairs) > 0
	return nil
}

// discard deletes the copy of the scores. If that fails, the copy expires.
func (k *scoreKeeper) discard(ctx context.Context) {
	if len(k.hashes) > 0 {
		k.client.Del(context.WithoutCancel(ctx), k.hashes...)
	}
}
