package tool

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
)

const keysPerPage = 200

// typeCommands names the commands that read, add and count the items of one type of key.
type typeCommands struct{ read, add, count string }

var commandsByType = map[string]typeCommands{
	"zset": {"ZSCAN", "ZADD", "ZCARD"}, "hash": {"HSCAN", "HSET", "HLEN"}, "set": {"SSCAN", "SADD", "SCARD"},
	"string": {"GET", "SET", "STRLEN"}, "list": {"LRANGE", "RPUSH", "LLEN"}, "stream": {"XRANGE", "XADD", "XLEN"},
}

// keyState is what a server has said about a key.
type keyState struct {
	key      string
	typeName string    // "none" if the key is missing
	deadline time.Time // zero if the key does not expire

	// These are set by measureKeys.
	size      int // the number of items, or the length of a string
	itemBytes int // an estimate
}

func (k *keyState) exists() bool { return k.typeName != "none" }

func (k *keyState) hasKnownType() bool { return commandsByType[k.typeName] != typeCommands{} }

// isDue reports whether the key has expired or is about to. Two servers expire a key a moment apart.
func (k *keyState) isDue() bool { return !k.deadline.IsZero() && time.Until(k.deadline) < time.Second }

// scanKeys calls visit for each page of the keys that the filter takes and that still exist. A key may come twice.
func (d *openDatabase) scanKeys(ctx context.Context, filter keyFilter, visit func([]*keyState) error) error {
	for cursor, started := uint64(0), false; cursor != 0 || !started; started = true {
		keys, next, err := d.Scan(ctx, cursor, filter.match, keysPerPage).Result()
		if err != nil {
			return err
		}
		page, err := d.describeKeys(ctx, slices.DeleteFunc(keys, func(key string) bool { return !filter.takes([]byte(key)) }))
		if err != nil {
			return err
		}
		if err := visit(slices.DeleteFunc(page, func(k *keyState) bool { return !k.exists() })); err != nil {
			return err
		}
		cursor = next
	}
	return nil
}

func (d *openDatabase) describeKeys(ctx context.Context, keys []string) (page []*keyState, err error) {
	pipeline, expiryCommand, since := d.Pipeline(), "PTTL", time.Now().UnixMilli()
	if d.hasExactExpiry() {
		expiryCommand, since = "PEXPIRETIME", 0
	}
	for _, key := range keys {
		pipeline.Type(ctx, key)
		pipeline.Do(ctx, expiryCommand, key)
	}
	replies, _ := pipeline.Exec(ctx) // Each reply carries its own error.
	for i, key := range keys {
		typeName, errType := replies[2*i].(*redis.StatusCmd).Result()
		milliseconds, errExpiry := replies[2*i+1].(*redis.Cmd).Int64()
		if err := cmp.Or(errType, errExpiry); err != nil {
			return nil, fmt.Errorf("%q: %w", key, err)
		}
		k := &keyState{key: key, typeName: typeName}
		if milliseconds >= 0 {
			k.deadline = time.UnixMilli(since + milliseconds)
		} else if milliseconds == -2 {
			k.typeName = "none"
		}
		page = append(page, k)
	}
	return page, nil
}

// measureKeys takes keys of known types. It estimates their items' sizes, so that even the first read of a key is bounded in bytes.
func (d *openDatabase) measureKeys(ctx context.Context, page []*keyState) error {
	// A server may lack or forbid MEMORY USAGE. The first piece then corrects this cautious guess.
	const guessedItemBytes = 16 << 10
	pipeline := d.Pipeline()
	sizes, usages := make([]*redis.Cmd, len(page)), make([]*redis.Cmd, len(page))
	for i, k := range page {
		sizes[i] = pipeline.Do(ctx, commandsByType[k.typeName].count, k.key)
		if k.typeName != "string" {
			usages[i] = pipeline.Do(ctx, "MEMORY", "USAGE", k.key)
		}
	}
	_, _ = pipeline.Exec(ctx) // Each reply carries its own error.
	for i, k := range page {
		size, err := sizes[i].Int()
		if err != nil && !isWrongType(err) { // The next read of the key notices that its type has changed.
			return fmt.Errorf("%q: %w", k.key, err)
		}
		k.size, k.itemBytes = size, guessedItemBytes
		if k.typeName == "string" {
			k.itemBytes = min(size, stringPieceBytes)
		} else if usageBytes, err := usages[i].Int(); err == nil {
			k.itemBytes = usageBytes / max(size, 1)
		}
	}
	return nil
}
