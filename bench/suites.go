package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"
)

// A bench holds the options, programs and work folder that all suites share.
type bench struct {
	options
	programSet
	workDir string
	driver  *driver
	steal   stealGuard
}

// A suite is one section of the report.
type suite struct {
	name, title string
	run         func(*bench, context.Context) (markdown string, err error)
}

var suites = []suite{
	{"speed", "Speed and memory", (*bench).runSpeed},
	{"stock", "The default run of redis-benchmark", (*bench).runStock},
	{"memory", "Memory of small keys", (*bench).runSmallKeys},
	{"shapes", "Hard shapes", (*bench).runShapes},
	{"games", "Game features", (*bench).runGames},
	{"changes", "Following changes", (*bench).runChanges},
	{"cluster", "Three nodes", (*bench).runCluster},
	{"groups", "Three groups", (*bench).runGroups},
	{"parts", "One board over three groups", (*bench).runParts},
	{"scale", "Scale", scaleSuite(scaleRun.grow, scaleRun.saveUnderLoad, scaleRun.restart, scaleRun.drop)},
	{"integers", "Integer names at scale", scaleSuite(scaleRun.integerNames)},
	{"churn", "Churn", scaleSuite(scaleRun.churn)},
	{"parts-scale", "One board over three groups at scale", (*bench).runPartsAtScale},
	{"capacity", "Capacity", (*bench).runCapacity},
}

// runSuites prints each section as it is done, and leaves no process or data behind.
func runSuites(ctx context.Context, opts options, out io.Writer) (err error) {
	b := &bench{options: opts}
	b.programSet, err = findPrograms(ctx, opts)
	if err != nil {
		return err
	}
	b.workDir, err = os.MkdirTemp(opts.dir, "rankd-bench-")
	if err != nil {
		return fmt.Errorf("make the data folder: %w", err)
	}
	defer func() {
		if err := os.RemoveAll(b.workDir); err != nil {
			log.Print(err)
		}
	}()
	b.driver = &driver{path: b.redisBenchmark.path, members: opts.members, timeout: time.Minute + 10*opts.runTime}
	_, err = fmt.Fprintf(out, "## Setup\n\n%s\n", b.setupList())
	for i := 0; i < len(opts.suites) && err == nil; i++ {
		var text string
		b.steal = stealGuard{startWatching: watchStolenShare}
		stolenShare := watchStolenShare()
		text, err = opts.suites[i].run(b, ctx)
		if err == nil {
			if share := stolenShare(); share > 0 {
				text += fmt.Sprintf("\n\nOther machines took %.1f%% of the cores meanwhile. Repeats of runs in which they took over %g%%: %d. Runs that never got below that: %d.",
					100*share, 100*maxStolenShare, b.steal.repeats, b.steal.disturbed)
			}
			_, err = fmt.Fprintf(out, "\n## %s\n\n%s\n", opts.suites[i].title, text)
		}
	}
	return err
}

func (b *bench) setupList() string {
	items := []string{"Hardware: " + describeHardware() + "; the client runs on the same cores"}
	for _, p := range b.servers {
		items = append(items, fmt.Sprintf("%s: `%s`", p.name, p.version))
	}
	items = append(items,
		fmt.Sprintf("Client: `%s` for numbered names, and the benchmark's own for UUIDs and the games, changes, groups and parts suites", b.redisBenchmark.version),
		fmt.Sprintf("Board: %s members in one key", withCommas(b.members)),
		fmt.Sprintf("Rounds: %d, each run about %v; figures are medians", b.rounds, b.runTime),
		"Peers run with `appendfsync always`, no snapshots and no AOF rewrite, which favours them: rankd's automatic snapshots stay on",
	)
	for _, warning := range append(b.warnings, setupWarnings(b.workDir)...) {
		items = append(items, "**Note:** "+warning)
	}
	return "- " + strings.Join(items, "\n- ")
}

func setupWarnings(workDir string) []string {
	var warnings []string
	if isMemoryBacked(workDir) {
		warnings = append(warnings, "The data folder is in memory (tmpfs), where a sync costs nothing; pass `--dir` with a folder on a disk")
	}
	if !hasProcessFigures {
		warnings = append(warnings, "CPU and memory figures are left out: they come from Linux's /proc")
	}
	return warnings
}
