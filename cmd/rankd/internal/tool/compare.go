package tool

import (
	"context"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"
)

// A comparison names this many keys, and this many differences in each. It only counts the others.
const maxNamedKeys, maxNamedDifferences = 20, 3

// verifyImport compares the keys that the flags select in the source and in the target, and writes nothing.
// It prints its result, and returns an error if anything differs.
func verifyImport(ctx context.Context, command *cli.Command, client *redis.Client) error {
	plan, err := planImport(ctx, command, client)
	if err != nil {
		return err
	}
	if plan.takesAll { // A database that is empty in the source may still have keys in the target.
		used, err := plan.target.usedDatabases(ctx, keysOnly)
		if err != nil {
			return err
		}
		for _, db := range used {
			plan.targetOf[db] = db
		}
	}
	var total comparisonCounts
	err = plan.eachDatabase(ctx, func(db int, sources []*openDatabase, target *openDatabase) error {
		c := comparison{db: db, target: target, comparesBoards: target.isRankd() && plan.sources[0].isRankd(), comparisonCounts: &total}
		return c.run(ctx, sources, plan.filter)
	})
	if err != nil {
		return err
	}
	if total.differing > maxNamedKeys {
		fmt.Printf("%d more keys differ.\n", total.differing-maxNamedKeys)
	}
	if total.differing > 0 {
		return fmt.Errorf("%d of %d keys differ from the source, with %d differences in all", total.differing, total.keys, total.differences)
	}
	if err := plan.confirm(ctx, command, client); err != nil {
		return err
	}
	fmt.Printf("Verified %d keys: each value and expiry agrees with the source.\n", total.keys)
	return nil
}

type comparisonCounts struct{ keys, differing, differences int }

// A comparison covers one database. Its messages call the source "there" and the target "here".
type comparison struct {
	db             int
	source, target *openDatabase
	// comparesBoards says that both servers are rankd. Otherwise a board counts only for its members and scores.
	comparesBoards bool
	names          archiveNames
	*comparisonCounts
}

// A keyPair is one key on both servers.
type keyPair struct {
	there, here *keyState
	named       []string // the first differences
	differences int
}

func (p *keyPair) note(format string, args ...any) {
	p.differences++
	if len(p.named) < maxNamedDifferences {
		p.named = append(p.named, fmt.Sprintf(format, args...))
	}
}

// hasExpired reports whether the key is gone or about to go on both servers, in which case its values need not agree.
func (p *keyPair) hasExpired() bool {
	return (!p.there.exists() || p.there.isDue()) && (!p.here.exists() || p.here.isDue())
}

func (c *comparison) run(ctx context.Context, sources []*openDatabase, filter keyFilter) error {
	bar := newProgress("verifying", -1, false)
	defer clearProgress(bar)
	for _, source := range sources {
		c.source = source
		var err error
		c.names, err = findArchiveNames(ctx, source, c.target, filter)
		if err != nil {
			return err
		}
		err = source.scanKeys(ctx, filter, func(page []*keyState) error {
			_ = bar.Add(len(page))
			return c.comparePage(ctx, page)
		})
		if err != nil {
			return err
		}
	}
	sourceNames := archiveNames{}
	for there, here := range c.names {
		sourceNames[here] = there
	}
	return c.target.scanKeys(ctx, filter, func(page []*keyState) error { return c.findExtraKeys(ctx, sources, page, sourceNames) })
}

func (c *comparison) record(p *keyPair) {
	c.keys++
	if p.differences == 0 || p.hasExpired() {
		return
	}
	c.differing++
	c.differences += p.differences
	if rest := p.differences - len(p.named); rest > 0 {
		p.named = append(p.named, fmt.Sprintf("and %d more", rest))
	}
	if c.differing <= maxNamedKeys {
		sayAboutKey("differs", p.there.key, c.db, strings.Join(p.named, "; "))
	}
}

// findExtraKeys records the keys of the target that no source has.
func (c *comparison) findExtraKeys(ctx context.Context, sources []*openDatabase, page []*keyState, sourceNames archiveNames) error {
	for _, source := range sources {
		pipeline := source.Pipeline()
		for _, k := range page {
			pipeline.Exists(ctx, sourceNames.of(k.key))
		}
		replies, _ := pipeline.Exec(ctx) // Each reply carries its own error.
		var notFound []*keyState
		for i, k := range page {
			found, err := replies[i].(*redis.IntCmd).Result()
			if _, isElsewhere := redis.IsMovedError(err); err != nil && !isElsewhere {
				return fmt.Errorf("%q: %w", k.key, err)
			}
			if found == 0 {
				notFound = append(notFound, k)
			}
		}
		page = notFound
	}
	for _, k := range page {
		p := &keyPair{there: &keyState{key: k.key, typeName: "none"}, here: k}
		if !c.isEmptyBoard(ctx, c.target, k) {
			p.note("it exists only here")
			c.record(p)
		}
	}
	return nil
}
