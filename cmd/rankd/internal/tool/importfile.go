package tool

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/rights"
	"rankd/cmd/rankd/internal/rows"
)

func importFile(ctx context.Context, command *cli.Command, client *redis.Client) (err error) {
	file, name, key := os.Stdin, "standard input", command.String("key")
	if path := command.Args().First(); path != "" && path != "-" {
		file, err = os.Open(path)
		if err != nil {
			return err
		}
		name = path
	}
	defer func() { _ = file.Close() }() // Nothing was written, so a failure to close loses nothing.
	var sizeBytes int64
	if info, err := file.Stat(); err == nil {
		sizeBytes = info.Size()
	}
	staging, err := newFileStaging(ctx, client, key)
	if err != nil {
		return fmt.Errorf("%q: %w", key, err)
	}
	if err := requireTransactions(ctx, client); err != nil {
		return err
	}
	if err := rights.Require(ctx, client, []string{"DEL", staging.key}); err != nil {
		return err
	}
	defer client.Del(context.WithoutCancel(ctx), staging.key)
	if err := staging.matchParts(ctx, key); err != nil {
		return fmt.Errorf("%q: %w (the board is unchanged)", key, err)
	}
	keep := command.String("keep")
	if keep != "last" {
		staging.keeper = newScoreKeeper(staging, keep == "sum", command.Bool("allow-rounding"))
	}

	bar := newProgress("importing", sizeBytes, true)
	var n int
	reader, err := rows.NewReader(io.TeeReader(interruptible(ctx, file), bar), rows.Options{
		Format: command.String("format"), Encoding: command.String("encoding"), Delimiter: command.String("delimiter"),
		Header: command.String("header"), Decimal: command.String("decimal"), SkipLines: int(command.Uint("skip-lines")),
		MemberColumn: command.String("member-column"), ScoreColumn: command.String("score-column"), NoQuotes: command.Bool("no-quotes"),
		TotalRow: command.String("total-row"), Fields: staging.target.fieldCount(), Array: command.String("array"),
		SkipBadRows: command.Bool("skip-bad-rows"), AllowRounding: command.Bool("allow-rounding"),
	})
	if err == nil {
		n, err = staging.fill(ctx, reader)
	}
	clearProgress(bar)
	if err != nil {
		return fmt.Errorf("%s: %w (the board is unchanged)", name, err)
	}
	members, err := staging.load(ctx, key, command.Bool("replace"))
	if err != nil {
		return err
	}
	fmt.Printf("Imported %d members into %q from %d rows, with %s.\n", members, key, n, reader.Layout())
	printSkipped(reader)
	if members < n {
		outcome := map[string]string{"best": "best score counts", "last": "last score counts", "sum": "scores are added up"}[keep]
		fmt.Printf("%d rows repeat a member, whose %s.\n", n-members, outcome)
	}
	if reader.HasTimes() {
		fmt.Println("Times were read as m:ss or h:mm:ss, and stored as seconds.")
		if !staging.target.isAscending() {
			fmt.Println("The longest time ranks best on this board. For a race, create it with ORDER ASC and import again.")
		}
	}
	if staging.target.number("window") > 0 {
		fmt.Println("The board has a WINDOW, so each whole score counts as gained in the running period.")
	}
	// The import has succeeded, so a failure to add this remark is no error.
	if loaded, _ := parseInfo(client.Do(ctx, "LB.INFO", key)); loaded.number("banned") > 0 {
		fmt.Printf("%d rows of the board are hidden, because their members are banned.\n", loaded.number("banned"))
	}
	return nil
}

func printSkipped(reader *rows.Reader) {
	skipped, causes := reader.Skipped()
	if skipped == 0 {
		return
	}
	noun := "rows"
	if skipped == 1 {
		noun = "row"
	}
	fmt.Printf("Skipped %d bad %s:\n", skipped, noun)
	for _, cause := range causes {
		fmt.Printf("  %v\n", cause)
	}
	if skipped > len(causes) {
		fmt.Printf("  and %d more\n", skipped-len(causes))
	}
}

// interruptible returns a reader that fails when ctx ends, so that a signal can end the wait for a pipe or
// a terminal.
func interruptible(ctx context.Context, file io.Reader) io.Reader {
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { in.CloseWithError(errInterrupted) })
	go func() {
		_, err := io.Copy(in, file)
		in.CloseWithError(err)
	}()
	return out
}
