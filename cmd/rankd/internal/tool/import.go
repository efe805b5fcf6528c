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

	"rankd/cmd/rankd/internal/rights"
	"rankd/engine/slot"
)

// An import writes to a staging key, and moves the data into place once it is complete. If the import is
// killed, the staging key expires after stagingLifetime.
const stagingLifetime = time.Hour

// ownKeyPrefix starts the names of the keys that imports make for themselves. No import copies or compares them.
const ownKeyPrefix = rights.ImportKeyPrefix

// newStagingKey returns a name that ends as that of an archive does, because no template applies to such a name.
// It has the slot of its destination, which a sharded installation needs.
func newStagingKey(destination string) string {
	return ownKeyPrefix + "{" + slot.ShortTag(slot.Of([]byte(destination))) + "}" + rand.Text() + ":season:0"
}

func oneOf(flag *cli.StringFlag, choices ...string) *cli.StringFlag {
	flag.Validator = func(value string) error {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("it must be %s", strings.Join(choices, " or "))
		}
		return nil
	}
	return flag
}

// These are the categories of the flags.
const fromFile, fromRedis = "From a file", "From Redis or rankd"

// checkImportFlags refuses a flag that the import would ignore, since its success would then mislead.
func checkImportFlags(command *cli.Command) error {
	readsFile := command.IsSet("key") || command.Args().Present()
	for _, name := range []string{"verify", "verify-only", "follow"} {
		if command.Bool(name) && readsFile {
			return fmt.Errorf("--%s works only with --from, and not with a file", name)
		}
	}
	switch {
	case readsFile && command.String("from") != os.Getenv("RANKD_FROM"):
		return errors.New("give either --from or a file")
	case command.IsSet("key") && command.IsSet("exclude"):
		return errors.New("--exclude picks keys, and does not work with --key")
	case command.Bool("verify-only") && command.Bool("follow"):
		return errors.New("--verify-only writes nothing, so it cannot --follow; give --verify to compare after following")
	}
	return nil
}

// Import returns the `rankd import` subcommand.
func Import() *cli.Command {
	return withConnection(&cli.Command{
		Name: "import", Usage: "load a board from a CSV, TSV or JSON file, or copy keys from Redis, an RDB file or rankd", ArgsUsage: "[FILE]", Before: needArguments(0, 1),
		DisableSliceFlagSeparator: true, // A pattern may contain commas.
		Flags: slices.Concat(fileFlags(), sourceFlags(), followFlags(), []cli.Flag{
			&cli.BoolFlag{Name: "replace", Usage: "drop the board's other members; from a server or an RDB file, overwrite keys and templates that exist; with --follow, first delete all keys that match"},
			&cli.BoolFlag{Name: "verify", Category: fromRedis, Usage: "after the copy, compare all values and expiries with the source"},
			&cli.BoolFlag{Name: "verify-only", Category: fromRedis, Usage: "compare as --verify does, and copy nothing"},
			databaseFlag(),
		}),
	}, func(ctx context.Context, command *cli.Command, client *redis.Client) error {
		if err := checkImportFlags(command); err != nil {
			return err
		}
		switch {
		case command.IsSet("key") && !command.IsSet("match") && (!command.IsSet("from") || os.Getenv("RANKD_FROM") != ""):
			return importFile(ctx, command, client)
		case !command.IsSet("key") && command.Args().Present():
			return importRDB(ctx, command, client)
		case command.IsSet("from") && !command.IsSet("key") && command.Bool("follow"):
			return importFollowing(ctx, command, client)
		case command.IsSet("from") && !command.IsSet("key") && command.Bool("verify-only"):
			return verifyImport(ctx, command, client)
		case command.IsSet("from") && !command.IsSet("key"):
			return importRedis(ctx, command, client)
		}
		return errors.New("usage: rankd import --key BOARD [FILE], or rankd import --from URL [--match PATTERN]")
	})
}
