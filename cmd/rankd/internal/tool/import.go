package tool

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"
)

// An import writes to a staging key, and moves the data into place once it is complete. If the import is
// killed, the staging key expires after stagingLifetime.
const stagingLifetime = time.Hour

// newStagingKey returns a name that ends as that of an archive does, because no template applies to such a name.
func newStagingKey() string { return "rankd:import:" + rand.Text() + ":season:0" }

func oneOf(flag *cli.StringFlag, choices ...string) *cli.StringFlag {
	flag.Validator = func(value string) error {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("it must be %s", strings.Join(choices, " or "))
		}
		return nil
	}
	return flag
}

// Import returns the `rankd import` subcommand.
func Import() *cli.Command {
	const fromFile, fromRedis = "From a file", "From Redis or rankd"
	return withConnection(&cli.Command{
		Name: "import", Usage: "load a board from a CSV, TSV or JSON Lines file, or copy keys from Redis or rankd", ArgsUsage: "[FILE]", Before: needArguments(0, 1),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "replace", Usage: "drop the board's other members; with --from, overwrite keys and templates that exist"},
			&cli.StringFlag{Name: "from", Category: fromRedis, Usage: "the `URL` of a Redis, Valkey or rankd: redis[s]://[user:password@]host:port[/db]", Sources: cli.EnvVars("RANKD_FROM")},
			&cli.StringFlag{Name: "match", Category: fromRedis, Value: "*", Usage: "copy only the keys that match this `pattern`"},
			&cli.StringFlag{Name: "key", Category: fromFile, Usage: "the `board` to load; without FILE, from standard input"},
			oneOf(&cli.StringFlag{Name: "format", Category: fromFile, Usage: "`csv|tsv|jsonl`"}, "csv", "tsv", "jsonl"),
			&cli.StringFlag{Name: "member-column", Category: fromFile, Usage: "its name, or its number from 1"},
			&cli.StringFlag{Name: "score-column", Category: fromFile, Usage: "its name, or its number from 1"},
			oneOf(&cli.StringFlag{Name: "header", Category: fromFile, Usage: "whether the file has one: `yes|no`"}, "yes", "no"),
			&cli.UintFlag{Name: "skip-lines", Category: fromFile, Usage: "the `number` of lines of title to pass over"},
			&cli.StringFlag{Name: "delimiter", Category: fromFile, Usage: "the `character` between cells, or tab"},
			oneOf(&cli.StringFlag{Name: "decimal", Category: fromFile, Usage: "the decimal mark: `point|comma`"}, "point", "comma"),
			oneOf(&cli.StringFlag{Name: "total-row", Category: fromFile, Usage: "what to do with a row that sums those above: `skip|keep`"}, "skip", "keep"),
			&cli.StringFlag{Name: "encoding", Category: fromFile, Usage: "the file's `charset`, unless it is UTF-8 or has a byte-order mark"},
			&cli.BoolFlag{Name: "no-quotes", Category: fromFile, Usage: "take quotes as ordinary characters"},
			databaseFlag(),
		},
	}, func(ctx context.Context, command *cli.Command, client *redis.Client) error {
		switch {
		case command.IsSet("key") && !command.IsSet("match") && (!command.IsSet("from") || os.Getenv("RANKD_FROM") != ""):
			return importFile(ctx, command, client)
		case command.IsSet("from") && !command.IsSet("key") && !command.Args().Present():
			return importRedis(ctx, command, client)
		}
		return errors.New("usage: rankd import --key BOARD [FILE], or rankd import --from URL [--match PATTERN]")
	})
}
