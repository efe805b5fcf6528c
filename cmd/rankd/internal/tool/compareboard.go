package tool

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A boardPair has the LB.INFO of a sorted set on both servers. That of a Redis is the zero value.
type boardPair struct{ there, here boardInfo }

func (b boardPair) hasFields() bool { return b.there.fieldCount()+b.here.fieldCount() > 0 }

func (c *comparison) describeBoards(ctx context.Context, pairs []*keyPair) (map[*keyPair]boardPair, error) {
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(p *keyPair) bool { return p.there.typeName != "zset" })
	describe := func(d *openDatabase, names archiveNames) ([]boardInfo, error) {
		infos, pipeline := make([]boardInfo, len(pairs)), d.Pipeline()
		if !d.isRankd() {
			return infos, nil
		}
		for _, p := range pairs {
			pipeline.Do(ctx, "LB.INFO", names.of(p.there.key))
		}
		replies, _ := pipeline.Exec(ctx) // Each reply carries its own error.
		for i, reply := range replies {
			info, err := parseInfo(reply.(*redis.Cmd))
			if err != nil && !isWrongType(err) {
				return nil, fmt.Errorf("%q: %w", pairs[i].there.key, err)
			}
			infos[i] = info
		}
		return infos, nil
	}
	there, errThere := describe(c.source, nil)
	here, errHere := describe(c.target, c.names)
	if err := cmp.Or(errThere, errHere); err != nil {
		return nil, err
	}
	boards := map[*keyPair]boardPair{}
	for i, p := range pairs {
		for j, name := range there[i].archives {
			there[i].archives[j] = c.names.of(name)
		}
		boards[p] = boardPair{there[i], here[i]}
	}
	return boards, nil
}

// compareBoards compares what rankd keeps in a sorted set beside its members and scores.
func (c *comparison) compareBoards(ctx context.Context, pairs []*keyPair, boards map[*keyPair]boardPair) error {
	var rankings []*itemCheck
	for _, p := range pairs {
		b, isBoard := boards[p]
		if isBoard && !c.comparesBoards && b.hasFields() {
			p.note("its scores have FIELDS on only one side")
		}
		if !isBoard || !c.comparesBoards {
			continue
		}
		p.compareRules(b)
		if p.differences > 0 { // One changed score would shift many ranks.
			continue
		}
		ranking := *p.there
		ranking.typeName = rankingType
		rankings = append(rankings, newItemCheck(p, ranking))
	}
	if err := checkItems(ctx, c.source, c.target, rankings); err != nil {
		return err
	}
	for _, check := range rankings {
		p := check.pair
		if info := boards[p].there; p.differences > 0 || info.number("banned")+info.number("window") == 0 {
			continue
		}
		if isSame, err := c.haveSameRows(ctx, check.key, p.here.key); err != nil {
			return fmt.Errorf("%q: %w", check.key, err)
		} else if !isSame {
			p.note("the rows of its banned members or the periods of its window differ")
		}
	}
	return nil
}

// haveSameRows looks twice, because a dump repeats rows if its key moves or its group changes its leader.
func (c *comparison) haveSameRows(ctx context.Context, sourceKey, targetKey string) (bool, error) {
	seed := maphash.MakeSeed()
	for range 2 {
		there, errThere := digestRows(ctx, c.source, sourceKey, seed)
		here, errHere := digestRows(ctx, c.target, targetKey, seed)
		if err := cmp.Or(errThere, errHere); err != nil || there == here {
			return err == nil, err
		}
	}
	return false, nil
}

func (p *keyPair) compareRules(b boardPair) {
	settings := func(info boardInfo) map[string]string {
		values := map[string]string{"fields": strings.Join(info.fields, " "), "archives": strings.Join(info.archives, " ")}
		maps.Copy(values, info.values)
		for _, name := range []string{"memory", "shards", "parts", "size", "expires-at"} { // These describe the layout, or are compared for every key.
			delete(values, name)
		}
		return values
	}
	there, here := settings(b.there), settings(b.here)
	either := maps.Clone(there)
	maps.Copy(either, here)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if there[name] != here[name] {
			p.note("in LB.INFO, %s is %s", name, contrast([]string{there[name]}, []string{here[name]}))
		}
	}
}

// digestRows hashes what only LB.DUMP shows. Each server dumps in an order of its own, so the digest is a sum.
func digestRows(ctx context.Context, d *openDatabase, key string, seed maphash.Seed) (sum uint64, err error) {
	for cursor, started := "0", false; cursor != "0" || !started; started = true {
		p, err := parseDump(d.Do(ctx, "LB.DUMP", key, cursor, itemsPerPiece))
		if err != nil || p.header == nil {
			return 0, err
		}
		for row := range slices.Chunk(p.rows, cellsPerRow) {
			sum += maphash.Comparable(seed, [...]string{row[memberCell], row[scoreCell], row[historyCell], row[dataCell]})
		}
		cursor = p.cursor
	}
	return sum, nil
}
