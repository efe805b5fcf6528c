package tool

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	"rankd/engine"
)

// typeCommands names the commands that read, add and count the items of one type of key.
type typeCommands struct{ scan, add, size string }

var commandsByType = map[string]typeCommands{
	"zset": {"ZSCAN", "ZADD", "ZCARD"}, "hash": {"HSCAN", "HSET", "HLEN"},
	"set": {"SSCAN", "SADD", "SCARD"}, "string": {"GET", "SET", "STRLEN"},
}

// migration copies one database.
type migration struct {
	source, target *redis.Client
	// A level is a feature level, or 0 for a server that is not rankd.
	sourceLevel, targetLevel int
	pattern                  string
	replaces                 bool
	*keyCounts

	seed maphash.Seed
	// copied has the hash of each key that was seen, since a scan can repeat a key. The value says whether
	// the key was copied.
	copied map[uint64]bool
	// unverified has the hashes of the copied keys that do not expire and that the verifying scan has not
	// yet seen.
	unverified map[uint64]bool

	// archives and owners are the sorted sets of another rankd that wait for the end of the scan: those
	// that may be archives, and the boards that list some. listed has the names in those lists.
	archives, owners []*transfer
	listed           map[string]bool
}

type keyCounts struct {
	keys, skipped, differing int
	refused                  int // what the target cannot hold
	adopted                  int // the sorted sets from Redis that a template has given rules
	templates, bans          int
}

var databaseLine = regexp.MustCompile(`(?m)^db(\d+):`)

func importRedis(ctx context.Context, command *cli.Command, client *redis.Client) error {
	from, err := redis.ParseURL(command.String("from"))
	if err != nil { // The error is not shown, because it could contain the password.
		return errors.New("--from must be a URL such as redis://host:6379")
	}
	databases, sourceLevel, err := inspectSource(ctx, from, client)
	if err != nil {
		return err
	}
	targetLevel, err := featureLevel(ctx, client)
	if err != nil {
		return err
	}
	// Unless the URL or --db gives a number, each database is copied to the database of the same number.
	if regexp.MustCompile(`/\d+($|\?)`).MatchString(command.String("from")) {
		databases = []int{from.DB}
	} else if command.IsSet("db") && len(databases) > 1 {
		return fmt.Errorf("the source has the databases %v; for --db, end the URL in the number of one, such as /0", databases)
	}
	fmt.Println("Writes to the source during the copy may be missed. Stop them for an exact copy.")
	var total keyCounts
	for _, db := range databases {
		sourceOptions, targetOptions := *from, redis.Options{Addr: client.Options().Addr, Password: client.Options().Password, TLSConfig: client.Options().TLSConfig, DB: db}
		sourceOptions.DB = db
		if command.IsSet("db") {
			targetOptions.DB = command.Int("db")
		}
		m := migration{
			sourceLevel: sourceLevel, targetLevel: targetLevel, pattern: command.String("match"), replaces: command.Bool("replace"), keyCounts: &total,
			seed: maphash.MakeSeed(), copied: map[uint64]bool{}, unverified: map[uint64]bool{}, listed: map[string]bool{},
		}
		if err := m.run(ctx, &sourceOptions, &targetOptions); err != nil {
			return fmt.Errorf("database %d, with %d keys copied in all: %w", db, total.keys, err)
		}
	}
	return total.summarize(sourceLevel)
}

func (c *keyCounts) summarize(sourceLevel int) error {
	fmt.Printf("Copied %d keys and skipped %d.\n", c.keys, c.skipped)
	if c.templates+c.bans > 0 {
		fmt.Printf("Copied %d templates and %d bans, which hold for their whole database.\n", c.templates, c.bans)
	}
	if c.adopted > 0 {
		fmt.Printf("%d sorted sets took the rules of a template.\n", c.adopted)
	}
	if sourceLevel > 0 {
		fmt.Println("The tokens of LB.SUBMIT and the limits of LB.TOKENS are not copied, so a submit that is resent here counts again.")
	}
	switch {
	case c.refused > 0:
		return fmt.Errorf("the copy is incomplete: this server cannot take %d of the items above", c.refused)
	case c.differing > 0:
		return fmt.Errorf("%d keys differ from the source, which has changed meanwhile; copy them again with --replace", c.differing)
	}
	fmt.Println("The size of each copy agrees with the source.")
	return nil
}

// inspectSource lists the databases that hold anything, and returns the source's feature level.
func inspectSource(ctx context.Context, from *redis.Options, target *redis.Client) (databases []int, level int, err error) {
	source, err := dial(ctx, new(*from))
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = source.Close() }() // Nothing was written, so a failure to close loses nothing.
	info, err := source.Info(ctx).Result()
	if id := regexp.MustCompile(`run_id:\w+`).FindString(info); id != "" && strings.Contains(target.Info(ctx, "server").Val(), id) {
		return nil, 0, errors.New("--from and --addr are the same server")
	}
	for _, match := range databaseLine.FindAllStringSubmatch(info, -1) {
		db, _ := strconv.Atoi(match[1])
		databases = append(databases, db)
	}
	level = levelIn(info)
	connection := source.Conn()
	defer func() { _ = connection.Close() }() // Nothing was written, so a failure to close loses nothing.
	for db := 0; db < engine.Databases && level >= dumpLevel && err == nil; db++ {
		var isUsed bool
		isUsed, err = hasSettings(ctx, connection, db)
		if isUsed && !slices.Contains(databases, db) {
			databases = append(databases, db)
		}
	}
	slices.Sort(databases)
	return databases, level, err
}

func (m *migration) run(ctx context.Context, source, target *redis.Options) (err error) {
	m.source, err = dial(ctx, source)
	if err != nil {
		return err
	}
	defer func() { _ = m.source.Close() }() // Nothing was written, so a failure to close loses nothing.
	defer closeOnSignal(ctx, m.source)()
	m.target, err = dial(ctx, target)
	if err != nil {
		return err
	}
	defer func() { _ = m.target.Close() }() // Every reply has arrived.
	if m.sourceLevel >= dumpLevel {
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
	if err := m.copyPostponed(ctx); err != nil {
		return err
	}
	err = m.eachPage(ctx, "verifying", m.verifyPage)
	if err == nil && len(m.unverified) > 0 {
		fmt.Printf("%d keys of database %d were deleted from the source after they were copied.\n", len(m.unverified), source.DB)
		m.differing += len(m.unverified)
	}
	return err
}

// A transfer is the state of one key that is being copied.
type transfer struct {
	key, staging, typeName string
	typeCommands
	keyHash  uint64
	deadline time.Time // zero if the key does not expire
	cursor   string
	filled   bool
	move     []string // the command that moves the staging key into place, if a rename does not

	stringBytes int64
}

// report counts a key and prints it.
func (m *migration) report(count *int, verdict, key, reason string) {
	*count++
	m.say(verdict, key, reason)
}

// say prints one line about a key. It quotes the key, which may hold any bytes.
func (m *migration) say(verdict, key, reason string) {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		fmt.Print("\r\x1b[K") // This erases the progress bar.
	}
	fmt.Printf("%s %q in database %d: %s\n", verdict, key, m.source.Options().DB, reason)
}

// eachPage scans the source and calls visit for each page of keys. It leaves out the keys that were
// deleted before it asked for their type.
func (m *migration) eachPage(ctx context.Context, label string, visit func(context.Context, []*transfer, func(int)) error) error {
	bar := newProgress(label, -1, false)
	defer clearProgress(bar)
	for cursor, started := uint64(0), false; cursor != 0 || !started; started = true {
		keys, next, err := m.source.Scan(ctx, cursor, m.pattern, keysPerPage).Result()
		if err != nil {
			return err
		}
		pipeline, expiryCommand, since := m.source.Pipeline(), "PTTL", time.Now().UnixMilli()
		if m.sourceLevel > 0 { // An old Redis lacks this command, which gives the exact deadline.
			expiryCommand, since = "PEXPIRETIME", 0
		}
		for _, key := range keys {
			pipeline.Type(ctx, key)
			pipeline.Do(ctx, expiryCommand, key)
		}
		replies, err := pipeline.Exec(ctx)
		if err != nil {
			return err
		}
		var page []*transfer
		for i, key := range keys {
			t := &transfer{key: key, keyHash: maphash.String(m.seed, key), typeName: replies[2*i].(*redis.StatusCmd).Val(), cursor: "0"}
			if milliseconds, _ := replies[2*i+1].(*redis.Cmd).Int64(); milliseconds >= 0 {
				t.deadline = time.UnixMilli(since + milliseconds)
			} else if milliseconds == -2 {
				continue
			}
			t.typeCommands = commandsByType[t.typeName]
			if t.typeName != "none" {
				page = append(page, t)
			}
		}
		if err := visit(ctx, page, func(n int) { _ = bar.Add(n) }); err != nil {
			return err
		}
		cursor = next
	}
	return nil
}
