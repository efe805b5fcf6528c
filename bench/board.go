package main

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"
)

const (
	boardKey     = "board"
	memberPrefix = "user:"
	boardSeed    = 1

	// Loading and reading back use several connections, so that a server has
	// work while the client encodes the next batch.
	boardConnections = 8
	batchMembers     = 1000
)

type player struct {
	id    int32
	score int32
}

// A board holds the players that every server is loaded with, and the order in which a server must rank
// them.
type board struct {
	names     *nameKind
	arrivals  []player
	bestFirst []player
}

func newBoard(names *nameKind, members, scores int) board {
	random := rand.New(rand.NewPCG(boardSeed, 0))
	arrivals := make([]player, members)
	for i, id := range random.Perm(members) {
		arrivals[i] = player{id: int32(id), score: int32(random.IntN(scores))}
	}
	bestFirst := slices.Clone(arrivals)
	slices.SortFunc(bestFirst, func(a, b player) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Compare(names.sortKey(int(b.id)), names.sortKey(int(a.id)))
	})
	return board{names: names, arrivals: arrivals, bestFirst: bestFirst}
}

func (b board) member(p player) string { return b.names.of(int(p.id)) }

func (b board) load(ctx context.Context, client *redis.Client) error {
	return b.eachBatch(ctx, func(batch []player) error {
		pipeline := client.Pipeline()
		for _, p := range batch {
			pipeline.ZAdd(ctx, boardKey, redis.Z{Score: float64(p.score), Member: b.member(p)})
		}
		_, err := pipeline.Exec(ctx)
		return err
	})
}

// eachBatch visits all players from boardConnections goroutines, and stops at
// the first error.
func (b board) eachBatch(ctx context.Context, visit func(batch []player) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	batches := make(chan []player)
	var workers sync.WaitGroup
	for range boardConnections {
		workers.Go(func() {
			for batch := range batches {
				if err := visit(batch); err != nil {
					fail(err)
				}
			}
		})
	}
	for batch := range slices.Chunk(b.arrivals, batchMembers) {
		if ctx.Err() != nil {
			break
		}
		batches <- batch
	}
	close(batches)
	workers.Wait()
	return context.Cause(ctx)
}
