package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/rights"
	"rankd/engine"
)

// An endpoint is a Redis, Valkey or rankd that an import reads or writes.
type endpoint struct {
	options      redis.Options
	level        int // the feature level, or 0 for a server that is not rankd
	majorVersion int
	// facts has the fields of INFO. For a user who may not call INFO, it has those of HELLO.
	facts   map[string]string
	hasInfo bool
	// databases are those of a source that the import reads.
	databases []int
}

func (e *endpoint) isRankd() bool   { return e.level > 0 }
func (e *endpoint) isCluster() bool { return e.mode() == "cluster" }

// Redis 7 added PEXPIRETIME, and the counters of streams and their groups.
func (e *endpoint) hasExactExpiry() bool    { return e.majorVersion >= 7 }
func (e *endpoint) hasStreamCounters() bool { return e.majorVersion >= 7 }

// mayExpireFields is true for some versions that predate the feature, which is in Redis 7.4 and Valkey 9.
func (e *endpoint) mayExpireFields() bool { return !e.isRankd() && e.majorVersion >= 7 }

func (e *endpoint) mode() string {
	return cmp.Or(e.facts["redis_mode"], e.facts["server_mode"], e.facts["mode"])
}

func inspectEndpoint(ctx context.Context, options redis.Options) (*endpoint, error) {
	e := &endpoint{options: options, facts: map[string]string{}}
	return e, e.visit(ctx, func(connection *redis.Conn) error {
		info, err := connection.Info(ctx).Result()
		e.hasInfo, e.level = err == nil, levelIn(info)
		for line := range strings.Lines(info) {
			name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
			e.facts[name] = value
		}
		if rights.IsRefusal(err) { // HELLO does not tell rankd from Redis, and the copy would lose the boards' rules.
			var errLevel error
			e.level, errLevel = levelWithUsers(connection.Do(ctx, "LB.INFO").Err())
			if errLevel != nil {
				return errLevel
			}
		}
		if isReply(err) {
			e.facts, err = namedValues(connection.Do(ctx, "HELLO", 2).Slice())
		}
		major, _, _ := strings.Cut(cmp.Or(e.facts["redis_version"], e.facts["version"]), ".")
		e.majorVersion, _ = strconv.Atoi(major) // A server that hides its version counts as an old one.
		return err
	})
}

// namedValues reads a reply in which names and values alternate. It leaves out the values that are lists.
func namedValues(reply []any, err error) (map[string]string, error) {
	values := map[string]string{}
	for i := 0; i+1 < len(reply); i += 2 {
		if _, isList := reply[i+1].([]any); !isList {
			pair := flatten(nil, reply[i:i+2])
			values[pair[0]] = pair[1]
		}
	}
	return values, err
}

// visit calls ask with a connection of its own, on which it may select any database.
func (e *endpoint) visit(ctx context.Context, ask func(*redis.Conn) error) error {
	d, err := e.open(ctx, e.options.DB)
	if err != nil {
		return err
	}
	defer d.close()
	connection := d.Conn()
	defer func() { _ = connection.Close() }() // Nothing was written, so a failure to close loses nothing.
	if err := ask(connection); err != nil {
		return fmt.Errorf("%s: %w", e.options.Addr, err)
	}
	return nil
}

// checkHoldsData refuses a server that would answer with only a part of the data, or with none.
func (e *endpoint) checkHoldsData(ctx context.Context) error {
	return e.visit(ctx, func(connection *redis.Conn) error {
		switch {
		case e.mode() == "sentinel":
			return errors.New("it is a Sentinel, which holds no data; give the address of its master")
		case e.facts["loading"] == "1" || e.facts["async_loading"] == "1":
			return errors.New("it is still loading its data")
		case e.isRankd() || !slices.Contains([]string{"slave", "replica"}, e.facts["role"]):
			return nil // Every node of rankd answers a read with the latest data, or fails.
		}
		isLinked := e.facts["master_link_status"] == "up"
		if !e.hasInfo { // A replica lists its master as a client only once it has synced.
			masters, err := connection.Do(ctx, "CLIENT", "LIST", "TYPE", "master").Text()
			if err != nil {
				return fmt.Errorf("it is a replica, and this user cannot tell whether it has synced; allow INFO, or import from its master: %w", err)
			}
			isLinked = masters != ""
		}
		if !isLinked {
			return errors.New("it is a replica that is not in sync with its master, so its data is missing or old; import from the master, or promote the replica")
		}
		return nil
	})
}

var databaseName = regexp.MustCompile(`^db(\d+)$`)

// content is what makes a database count as used. Reading the bans needs a right to all keys.
type content bool

const keysOnly, keysOrSettings content = false, true

// usedDatabases lists the databases that hold anything.
func (e *endpoint) usedDatabases(ctx context.Context, wanted content) (databases []int, err error) {
	if e.hasInfo && !e.isRankd() { // The INFO of a follower of rankd may be behind, and counts no templates or bans.
		for name := range e.facts {
			if match := databaseName.FindStringSubmatch(name); match != nil {
				db, _ := strconv.Atoi(match[1])
				databases = append(databases, db)
			}
		}
		slices.Sort(databases)
		return databases, nil
	}
	err = e.visit(ctx, func(connection *redis.Conn) (err error) {
		databases, err = e.probeDatabases(ctx, connection, wanted)
		return err
	})
	return databases, err
}

func (e *endpoint) probeDatabases(ctx context.Context, connection *redis.Conn, wanted content) (databases []int, err error) {
	const maxDatabases = 1 << 16
	for db := range maxDatabases {
		if e.isRankd() && db == engine.Databases || e.isSharded() && db == 1 {
			return databases, nil
		}
		err := connection.Select(ctx, db).Err()
		if redis.HasErrorPrefix(err, "DB index is out of range") || redis.HasErrorPrefix(err, "SELECT is not allowed in cluster mode") {
			return databases, nil
		} else if err != nil {
			return nil, fmt.Errorf("cannot list its databases; end the URL in the number of one, such as /0: %w", err)
		}
		keys, err := connection.DBSize(ctx).Result()
		isUsed := keys > 0
		if err == nil && !isUsed && wanted == keysOrSettings && e.level >= dumpLevel {
			isUsed, err = hasSettings(ctx, connection)
		}
		if err != nil {
			return nil, err
		}
		if isUsed {
			databases = append(databases, db)
		}
	}
	return nil, errors.New("it has too many databases to search; end the URL in the number of one, such as /0")
}

// An openDatabase is a client of one database of an endpoint.
type openDatabase struct {
	*redis.Client
	*endpoint
	stopWatchingSignals func() bool
}

// open returns a client whose waits a signal ends.
func (e *endpoint) open(ctx context.Context, db int) (*openDatabase, error) {
	options := e.options
	options.DB = db
	client, err := dial(ctx, &options)
	if err != nil {
		return nil, err
	}
	return &openDatabase{client, e, closeOnSignal(ctx, client)}, nil
}

func (d *openDatabase) close() {
	d.stopWatchingSignals()
	_ = d.Close() // Every reply has arrived.
}
