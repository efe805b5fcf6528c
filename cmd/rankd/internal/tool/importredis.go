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
	pattern        string
	replaces       bool
	*keyCounts

	seed maphash.Seed
	// copied has the hash of each key that was seen, since a scan can repeat a key. The value says whether
	// the key was copied.
	copied map[uint64]bool
	// unverified has the hashes of the copied keys that do not expire and that the verifying scan has not
	// yet seen.
	unverified map[uint64]bool
}

type keyCounts struct{ keys, skipped, differing int }

var databaseLine = regexp.MustCompile(`(?m)^db(\d+):`)

func importRedis(ctx context.Context, command *cli.Command, client *redis.Client) error {
	from, err := redis.ParseURL(command.String("from"))
	if err != nil { // The error is not shown, because it could contain the password.
		return errors.New("--from must be a URL such as redis://host:6379")
	}
	databases, err := listDatabases(ctx, from, client)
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
		m := migration{pattern: command.String("match"), replaces: command.Bool("replace"), keyCounts: &total, seed: maphash.MakeSeed(), copied: map[uint64]bool{}, unverified: map[uint64]bool{}}
		if err := m.run(ctx, &sourceOptions, &targetOptions); err != nil {
			return fmt.Errorf("database %d, with %d keys copied in all: %w", db, total.keys, err)
		}
	}
	fmt.Printf("Copied %d keys and skipped %d.\n", total.keys, total.skipped)
	if total.differing > 0 {
		return fmt.Errorf("%d keys differ from the source, which has changed meanwhile; copy them again with --replace", total.differing)
	}
	fmt.Println("The size of each copy agrees with the source.")
	return nil
}

func listDatabases(ctx context.Context, from *redis.Options, target *redis.Client) (databases []int, err error) {
	source, err := dial(ctx, new(*from))
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }() // Nothing was written, so a failure to close loses nothing.
	info, err := source.Info(ctx).Result()
	if id := regexp.MustCompile(`run_id:\w+`).FindString(info); id != "" && strings.Contains(target.Info(ctx, "server").Val(), id) {
		return nil, errors.New("--from and --addr are the same server")
	}
	for _, match := range databaseLine.FindAllStringSubmatch(info, -1) {
		db, _ := strconv.Atoi(match[1])
		databases = append(databases, db)
	}
	return databases, err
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
	if err := m.eachPage(ctx, "copying", m.copyPage); err != nil {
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

	stringBytes int64
}

// report counts a key and prints it on one line. It quotes the key, which may hold any bytes.
func (m *migration) report(count *int, verdict, key, reason string) {
	*count++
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
		keys, next, err := m.source.Scan(ctx, cursor, m.pattern, 200).Result()
		if err != nil {
			return err
		}
		pipeline, asked := m.source.Pipeline(), time.Now()
		for _, key := range keys {
			pipeline.Type(ctx, key)
			pipeline.Do(ctx, "PTTL", key)
		}
		replies, err := pipeline.Exec(ctx)
		if err != nil {
			return err
		}
		var page []*transfer
		for i, key := range keys {
			t := &transfer{key: key, keyHash: maphash.String(m.seed, key), typeName: replies[2*i].(*redis.StatusCmd).Val(), cursor: "0"}
			if milliseconds, _ := replies[2*i+1].(*redis.Cmd).Int64(); milliseconds >= 0 {
				t.deadline = time.UnixMilli(asked.UnixMilli() + milliseconds)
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

func (m *migration) verifyPage(ctx context.Context, page []*transfer, advance func(int)) error {
	page = slices.DeleteFunc(page, func(t *transfer) bool {
		delete(m.unverified, t.keyHash)
		copied, seen := m.copied[t.keyHash]
		if !seen || copied && t.size == "" {
			m.report(&m.differing, "missed", t.key, "it was written during the copy")
		}
		return !copied || t.size == ""
	})
	var sizes [2][]redis.Cmder
	for side, client := range []*redis.Client{m.source, m.target} {
		pipeline := client.Pipeline()
		for _, t := range page {
			pipeline.Do(ctx, t.size, t.key)
		}
		var err error
		sizes[side], err = pipeline.Exec(ctx)
		if err != nil && !redis.HasErrorPrefix(err, "WRONGTYPE") {
			return err
		}
	}
	for i, t := range page {
		there, here := sizes[0][i].(*redis.Cmd).Val(), sizes[1][i].(*redis.Cmd).Val()
		// The source and the target expire a key a moment apart, so a key that is about to expire may
		// differ.
		if isDue := !t.deadline.IsZero() && time.Until(t.deadline) < time.Second; there != here && !isDue {
			m.report(&m.differing, "differs", t.key, fmt.Sprintf("its size is %v there and %v here", there, here))
		}
	}
	advance(len(page))
	return nil
}
