package tool

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/replica"
	"rankd/cmd/rankd/internal/rights"
)

func followFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "follow", Category: fromRedis, Usage: "attach to Redis as a replica, and keep applying its writes until a signal; --addr may list several nodes"},
		&cli.BoolFlag{Name: "resume", Category: fromRedis, Usage: "with --follow, go on from an import that has drained; no client may have written its keys since"},
		&cli.StringFlag{Name: "metrics-addr", Category: fromRedis, Usage: "with --follow, serve /metrics for Prometheus on this `host:port`"},
	}
}

func importFollowing(ctx context.Context, command *cli.Command, client *redis.Client) error {
	follower, err := newFollower(ctx, command, client)
	if err != nil {
		return err
	}
	noteUsers(ctx, *follower.Source)
	debug.SetGCPercent(400) // The import keeps only one batch, so by default it would collect many times a second.
	err = runWithMetrics(ctx, command, follower.Meter.Handler(), func(ctx context.Context) error {
		offset, err := follower.Run(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("Drained: rankd has every write of the source up to offset %d, and its keys now expire.\n", offset)
		fmt.Printf("To forget that position once the clients have moved, run DEL %s in database %d.\n", replica.PositionKey, follower.Scope.TargetDB)
		return nil
	})
	if err == nil && command.Bool("verify") {
		err = verifyAfterDrain(context.WithoutCancel(ctx), command, client.Options().TLSConfig)
	}
	if err != nil {
		return drainError{err}
	}
	return nil
}

// verifyAfterDrain connects again, because the node that answered at the start may be gone.
func verifyAfterDrain(ctx context.Context, command *cli.Command, secure *tls.Config) error {
	client, err := dialAny(ctx, command, secure)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }() // Nothing was written.
	return verifyImport(ctx, command, client)
}

func newFollower(ctx context.Context, command *cli.Command, client *redis.Client) (*replica.Follower, error) {
	source, namesDB, err := sourceOptions(command)
	if err != nil {
		return nil, err
	}
	filter := newKeyFilter(command)
	scope := replica.Scope{Match: filter.match, Exclude: filter.exclude, SourceDB: replica.AllDatabases}
	switch {
	case namesDB && command.IsSet("db"):
		scope.SourceDB, scope.TargetDB = source.DB, command.Int("db")
	case namesDB:
		scope.SourceDB, scope.TargetDB = source.DB, source.DB
	case command.IsSet("db"):
		return nil, errors.New("for --db with --follow, end the URL in the number of the source's database, such as /0")
	}
	nodes, err := nodesToFollow(command)
	if err != nil {
		return nil, err
	}
	loader, err := newLoader(ctx, client)
	if loader.IsSharded && scope.TargetDB != 0 {
		return nil, errShardedDatabase
	}
	if err := checkFollowingTarget(ctx, client, scope.TargetDatabases(loader.IsSharded)); err != nil {
		return nil, err
	}
	return &replica.Follower{
		Source: source, Nodes: nodes, Scope: scope, Takes: filter.takes, Replaces: command.Bool("replace"), Resumes: command.Bool("resume"),
		Loader: loader, Log: slog.New(slog.NewTextHandler(os.Stderr, nil)),
	}, err
}

// checkFollowingTarget refuses a Redis, which may well be the source itself, since --addr has Redis's port by default.
func checkFollowingTarget(ctx context.Context, client *redis.Client, databases []int) error {
	level, err := featureLevel(ctx, client)
	if err == nil && level == 0 {
		return fmt.Errorf("--follow needs rankd at --addr, and %s is another server", client.Options().Addr)
	}
	if level < dumpLevel {
		return err
	}
	connection := client.Conn()
	defer func() { _ = connection.Close() }() // Nothing was written.
	for _, db := range databases {
		errSelect := connection.Select(ctx, db).Err()
		hasRules, err := hasSettings(ctx, connection)
		if errSelect == nil && rights.IsRefusal(err) { // The remark is not worth a right.
			break
		} else if err := cmp.Or(errSelect, err); err != nil {
			return err
		}
		if hasRules {
			fmt.Printf("Database %d has templates or bans. They apply to the source's writes, so a CAP or a ban makes the copy differ; check it with --verify.\n", db)
		}
	}
	return connection.Select(ctx, client.Options().DB).Err()
}
