package tool

import "github.com/urfave/cli/v3"

func fileFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "key", Category: fromFile, Usage: "the `board` to load; without FILE, from standard input"},
		oneOf(&cli.StringFlag{Name: "format", Category: fromFile, Usage: "`csv|tsv|json|jsonl`"}, "csv", "tsv", "json", "jsonl"),
		&cli.StringFlag{Name: "array", Category: fromFile, Usage: "the `path` of the rows in a JSON object, such as data.scores"},
		&cli.StringFlag{Name: "member-column", Category: fromFile, Usage: "its name, or its number from 1"},
		&cli.StringFlag{Name: "score-column", Category: fromFile, Usage: "its name, or its number from 1"},
		oneOf(&cli.StringFlag{Name: "header", Category: fromFile, Usage: "whether the file has one: `yes|no`"}, "yes", "no"),
		&cli.UintFlag{Name: "skip-lines", Category: fromFile, Usage: "the `number` of lines of title to pass over"},
		&cli.StringFlag{Name: "delimiter", Category: fromFile, Usage: "the `character` between cells, or tab"},
		oneOf(&cli.StringFlag{Name: "decimal", Category: fromFile, Usage: "the decimal mark: `point|comma`"}, "point", "comma"),
		oneOf(&cli.StringFlag{Name: "total-row", Category: fromFile, Usage: "what to do with a row that sums those above: `skip|keep`"}, "skip", "keep"),
		&cli.StringFlag{Name: "encoding", Category: fromFile, Usage: "the file's `charset`, unless it is UTF-8 or has a byte-order mark"},
		&cli.BoolFlag{Name: "no-quotes", Category: fromFile, Usage: "take quotes as ordinary characters"},
		oneOf(&cli.StringFlag{Name: "keep", Category: fromFile, Value: "last", Usage: "what counts if the file has several rows for a member: `best|last|sum`"}, "best", "last", "sum"),
		&cli.BoolFlag{Name: "skip-bad-rows", Category: fromFile, Usage: "pass over the rows that cannot be read, and count them"},
		&cli.BoolFlag{Name: "allow-rounding", Category: fromFile, Usage: "round an integer past 2^53 to a double instead of stopping"},
	}
}
