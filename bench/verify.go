package main

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

const (
	topMembers   = 100
	sampledRanks = 1000
)

// verify checks a freshly loaded server against the board. Servers that pass
// therefore agree with each other.
func (b board) verify(ctx context.Context, client *redis.Client) error {
	checks := []func(context.Context, *redis.Client) error{b.verifySize, b.verifyScores, b.verifyRanks, b.verifyTop}
	for _, check := range checks {
		if err := check(ctx, client); err != nil {
			return err
		}
	}
	return nil
}

func (b board) verifySize(ctx context.Context, client *redis.Client) error {
	size, err := client.ZCard(ctx, boardKey).Result()
	if err != nil {
		return fmt.Errorf("ZCARD: %w", err)
	}
	if size != int64(len(b.arrivals)) {
		return fmt.Errorf("ZCARD is %d, want %d", size, len(b.arrivals))
	}
	return nil
}

// verifyScores reads every member, not a sample, for fairness: the peers grow
// their hash tables a step per lookup, and would otherwise be measured halfway
// through, with two tables in memory.
func (b board) verifyScores(ctx context.Context, client *redis.Client) error {
	return b.verifyScoresAt(ctx, client, boardKey)
}

func (b board) verifyScoresAt(ctx context.Context, client *redis.Client, key string) error {
	return b.eachBatch(ctx, func(batch []player) error {
		members := make([]string, len(batch))
		for i, p := range batch {
			members[i] = b.member(p)
		}
		scores, err := client.ZMScore(ctx, key, members...).Result()
		if err != nil {
			return fmt.Errorf("ZMSCORE: %w", err)
		}
		if len(scores) != len(batch) {
			return fmt.Errorf("ZMSCORE gave %d scores, want %d", len(scores), len(batch))
		}
		for i, p := range batch {
			if scores[i] != float64(p.score) {
				return fmt.Errorf("score of %s is %v, want %d", members[i], scores[i], p.score)
			}
		}
		return nil
	})
}

func (b board) verifyRanks(ctx context.Context, client *redis.Client) error {
	stride := max(1, len(b.bestFirst)/sampledRanks)
	for want := len(b.bestFirst) - 1; want >= 0; want -= stride {
		member := b.member(b.bestFirst[want])
		rank, err := client.ZRevRank(ctx, boardKey, member).Result()
		if err != nil {
			return fmt.Errorf("ZREVRANK of %s: %w", member, err)
		}
		if rank != int64(want) {
			return fmt.Errorf("ZREVRANK of %s is %d, want %d", member, rank, want)
		}
	}
	return nil
}

func (b board) verifyTop(ctx context.Context, client *redis.Client) error {
	top, err := client.ZRevRangeWithScores(ctx, boardKey, 0, topMembers-1).Result()
	if err != nil {
		return fmt.Errorf("ZREVRANGE: %w", err)
	}
	if want := min(topMembers, len(b.bestFirst)); len(top) != want {
		return fmt.Errorf("ZREVRANGE gave %d members, want %d", len(top), want)
	}
	for rank, got := range top {
		p := b.bestFirst[rank]
		if want := (redis.Z{Score: float64(p.score), Member: b.member(p)}); got != want {
			return fmt.Errorf("ZREVRANGE has %v at rank %d, want %v", got, rank, want)
		}
	}
	return nil
}
