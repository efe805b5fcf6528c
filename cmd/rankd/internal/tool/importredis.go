package tool

import (
	"context"
	"fmt"
	"hash/maphash"
	"os"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"
	"golang.org/x/term"
)

// migration copies one database.
type migration struct {
	// source is the server that is being read. A Redis Cluster has several.
	source, target *openDatabase
	filter         keyFilter
	replaces       bool
	*keyCounts

	seed maphash.Seed
	// copied has the hash of each key that was seen, since a scan can repeat a key. The value says whether
	// the key was copied.
	copied map[uint64]bool
	// unverified has the hashes of the copied keys that do not expire and that the second scan has not
	// yet seen.
	unverified map[uint64]bool

	// archives and owners are the sorted sets of another rankd that wait for the end of the scan: those
	// that may be archives, and the boards that list some. listed has the names in those lists.
	archives, owners []*transfer
	listed           map[string]bool
	names            archiveNames
}

type keyCounts struct {
	keys, skipped, differing int
	refused                  int // what the target cannot hold
	adopted                  int // the sorted sets from Redis that a template has given rules
	templates, bans          int
}

func importRedis(ctx context.Context, command *cli.Command, client *redis.Client) error {
	plan, err := planImport(ctx, command, client)
	if err != nil {
		return err
	}
	if err := requireStaging(ctx, client); err != nil {
		return err
	}
	if plan.slots != nil {
		fmt.Printf("The source is a Redis Cluster with %d masters.\n", len(plan.sources))
	}
	fmt.Println("Writes to the source during the copy may be missed. Stop them for an exact copy.")
	var total keyCounts
	err = plan.eachDatabase(ctx, func(_ int, sources []*openDatabase, target *openDatabase) error {
		m := migration{
			target: target, filter: plan.filter, replaces: command.Bool("replace"), keyCounts: &total,
			seed: maphash.MakeSeed(), copied: map[uint64]bool{}, unverified: map[uint64]bool{}, listed: map[string]bool{},
		}
		return m.run(ctx, sources)
	})
	if err == nil {
		err = plan.confirm(ctx, command, client)
	}
	if err != nil {
		return fmt.Errorf("with %d keys copied in all: %w", total.keys, err)
	}
	total.summarize(plan)
	noteUsers(ctx, plan.sources[0].options)
	if !command.Bool("verify") {
		return total.failure()
	}
	errVerify := verifyImport(ctx, command, client)
	if errVerify == nil || total.refused > 0 {
		return total.failure()
	}
	return errVerify
}

func (c *keyCounts) summarize(plan *importPlan) {
	fmt.Printf("Copied %d keys and skipped %d.\n", c.keys, c.skipped)
	if c.templates+c.bans > 0 {
		fmt.Printf("Copied %d templates and %d bans, which hold for their whole database.\n", c.templates, c.bans)
	}
	if c.adopted > 0 {
		fmt.Printf("%d sorted sets took the rules of a template.\n", c.adopted)
	}
	switch {
	case !plan.sources[0].isRankd():
	case plan.target.isRankd():
		fmt.Println("The tokens of LB.SUBMIT and the limits of LB.TOKENS are not copied, so a submit that is resent here counts again.")
	default:
		fmt.Println("This server is not rankd, so it gets only the members and scores of boards, and no rules, row data, templates, bans or tokens.")
	}
}

func (c *keyCounts) failure() error {
	switch {
	case c.refused > 0:
		return fmt.Errorf("the copy is incomplete: this server cannot take %d of the items above", c.refused)
	case c.differing > 0:
		return fmt.Errorf("%d keys differ from the source, which has changed meanwhile; copy them again with --replace", c.differing)
	}
	return nil
}

func (m *migration) run(ctx context.Context, sources []*openDatabase) error {
	for _, source := range sources {
		m.source = source
		if err := m.copySource(ctx); err != nil {
			return err
		}
	}
	// The second scans wait for all copies, so that they also find a key that has moved from one master to another.
	for _, source := range sources {
		m.source = source
		if err := m.eachPage(ctx, "looking for missed keys", m.recheckPage); err != nil {
			return err
		}
	}
	if len(m.unverified) > 0 {
		fmt.Printf("%d keys of database %d were deleted from the source after they were copied.\n", len(m.unverified), m.source.Options().DB)
		m.differing += len(m.unverified)
	}
	return nil
}

func (m *migration) copySource(ctx context.Context) (err error) {
	m.names, err = findArchiveNames(ctx, m.source, m.target, m.filter)
	if err != nil {
		return err
	}
	if m.source.level >= dumpLevel && m.target.isRankd() {
		if err := m.copyTemplates(ctx); err != nil {
			return err
		}
		if err := m.copyBans(ctx); err != nil {
			return err
		}
	}
	if err := m.eachPage(ctx, "copying", m.copyPage); err != nil {
		return err
	}
	return m.copyPostponed(ctx)
}

// A transfer is the state of one key that is being copied.
type transfer struct {
	itemReader
	staging string
	keyHash uint64
	filled  bool
	// isSpread says that the staging key is a spread board.
	isSpread bool
	move     []string // the command that moves the staging key into place, if a rename does not
}

// report counts a key and prints it.
func (m *migration) report(count *int, verdict, key, reason string) {
	*count++
	m.say(verdict, key, reason)
}

func (m *migration) say(verdict, key, reason string) {
	sayAboutKey(verdict, key, m.source.Options().DB, reason)
}

// sayAboutKey prints one line. It quotes the key, which may hold any bytes.
func sayAboutKey(verdict, key string, db int, reason string) {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		fmt.Print("\r\x1b[K") // This erases the progress bar.
	}
	fmt.Printf("%s %q in database %d: %s\n", verdict, key, db, reason)
}

// eachPage scans the source and calls visit for each page of keys.
func (m *migration) eachPage(ctx context.Context, label string, visit func(context.Context, []*transfer, func(int)) error) error {
	bar := newProgress(label, -1, false)
	defer clearProgress(bar)
	return m.source.scanKeys(ctx, m.filter, func(keys []*keyState) error {
		page := make([]*transfer, len(keys))
		for i, k := range keys {
			page[i] = &transfer{itemReader: newItemReader(*k), keyHash: maphash.String(m.seed, k.key)}
		}
		return visit(ctx, page, func(n int) { _ = bar.Add(n) })
	})
}
