package tool

// This file has what import does differently for a sharded installation.

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"

	"rankd/engine/slot"
)

var errShardedDatabase = errors.New("a sharded installation has only database 0; pick one database with the URL, such as /3, and give --db 0")

func (e *endpoint) isSharded() bool { return e.facts["sharding_enabled"] == "1" }

// refusesCrossSlot tries a transaction on two keys that do not exist. It needs only the rights that a load needs anyway.
func refusesCrossSlot(ctx context.Context, client *redis.Client) bool {
	transaction := client.TxPipeline()
	transaction.Unlink(ctx, newStagingKey("a"))
	transaction.Unlink(ctx, newStagingKey("b"))
	replies, err := transaction.Exec(ctx)
	for _, reply := range replies {
		err = errors.Join(err, reply.Err())
	}
	return err != nil && strings.Contains(err.Error(), "CROSSSLOT")
}

// shardedArchiveName returns the name that enabling sharding would give to an archive of a board.
func shardedArchiveName(board, archive string) string {
	if slot.Of([]byte(board)) == slot.Of([]byte(archive)) && slot.Tag([]byte(archive)) != nil {
		return archive
	}
	seasons, isOwn := strings.CutPrefix(archive, board+":season:")
	if !isOwn { // The board has been renamed.
		seasons = strings.TrimPrefix(archiveName.FindString(archive), ":season:")
	}
	return string(slot.ArchivePrefix([]byte(board))) + ":season:" + seasons
}

// archiveNames maps the archives of a source to their names in a sharded target.
type archiveNames map[string]string

// add gives an archive whose name is taken its season twice, as the server does.
func (a archiveNames) add(board string, archives []string) {
	taken := map[string]bool{}
	for _, archive := range archives {
		name := shardedArchiveName(board, archive)
		for taken[name] {
			name += archiveName.FindString(name)
		}
		a[archive], taken[name] = name, true
	}
}

func (a archiveNames) of(key string) string {
	if name, isRenamed := a[key]; isRenamed {
		return name
	}
	return key
}

// findArchiveNames scans a source for its boards' archives. It does nothing unless the target needs other names.
func findArchiveNames(ctx context.Context, source, target *openDatabase, filter keyFilter) (archiveNames, error) {
	names := archiveNames{}
	if !source.isRankd() || source.isSharded() || !target.isSharded() {
		return names, nil
	}
	return names, source.scanKeys(ctx, filter, func(page []*keyState) error {
		pipeline, replies := source.Pipeline(), map[string]*redis.Cmd{}
		for _, k := range page {
			if k.typeName == "zset" {
				replies[k.key] = pipeline.Do(ctx, "LB.INFO", k.key)
			}
		}
		_, _ = pipeline.Exec(ctx) // Each reply carries its own error.
		for key, reply := range replies {
			info, err := parseInfo(reply)
			if err != nil && !isWrongType(err) {
				return fmt.Errorf("%q: %w", key, err)
			}
			names.add(key, info.archives)
		}
		return nil
	})
}
