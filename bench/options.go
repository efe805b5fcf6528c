package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	defaultMembers       = 10_000_000
	defaultGroupMembers  = 300_000
	defaultSpreadMembers = 150_000_000
	// maxMembers keeps the scale suite, which uses ten times as many members, within the range of
	// redis-benchmark's random numbers.
	maxMembers = math.MaxInt32 / 10
	maxSeconds = 600
)

type options struct {
	rankdPath          string
	redisPath          string
	valkeyPath         string
	redisBenchmarkPath string
	dir                string
	members            int
	groupMembers       int
	spreadMembers      int
	rounds             int
	runTime            time.Duration
	workloads          []workload
	mix                bool
	gameCases          []gameCase
	changeCases        []gameCase
	groupCases         []gameCase
	partCases          []gameCase
	suites             []suite
	nameKinds          []*nameKind
	chartPath          string
}

func parseOptions(args []string, usage io.Writer) (options, error) {
	var opts options
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(usage)
	flags.StringVar(&opts.rankdPath, "rankd", "bin/rankd", "rankd `program`")
	flags.StringVar(&opts.redisPath, "redis", redisPeer.packageName, "Redis server `program`")
	flags.StringVar(&opts.valkeyPath, "valkey", valkeyPeer.packageName, "Valkey server `program`")
	flags.StringVar(&opts.redisBenchmarkPath, "redis-benchmark", "redis-benchmark", "redis-benchmark `program`")
	flags.StringVar(&opts.dir, "dir", "", "existing `folder` to hold the servers' temporary data (default the system's temporary folder)")
	flags.IntVar(&opts.members, "members", defaultMembers, "members on the board")
	flags.IntVar(&opts.groupMembers, "group-members", defaultGroupMembers, "members on each of the 30 boards of the groups suite; the board that it moves has --members")
	flags.IntVar(&opts.spreadMembers, "spread-members", defaultSpreadMembers, "members on the board of the parts-scale suite")
	flags.IntVar(&opts.rounds, "rounds", 3, "runs of each case against each server")
	flags.StringVar(&opts.chartPath, "chart", "", "draw the speed suite's ratios into this SVG `file`")
	suiteNames := flags.String("suites", "speed,stock,memory,shapes,games,changes,cluster,groups,parts", "the `suites` to run, of speed, stock, memory, shapes, games, changes, cluster, groups, parts, scale, integers, churn, parts-scale and capacity")
	kindNames := flags.String("names", "numbered,uuid", "the `kinds` of name for the speed and memory suites; the games, changes, groups, parts and parts-scale suites take the first")
	seconds := flags.Float64("seconds", 3, "rough length of one run")
	only := flags.String("only", "", "run only the speed, games, changes, groups and parts cases whose names match this `regexp`: "+workloadNames())
	if err := flags.Parse(args); err != nil {
		return options{}, err
	}

	switch {
	case flags.NArg() > 0:
		return options{}, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case opts.members < 1 || opts.members > maxMembers:
		return options{}, fmt.Errorf("--members must be between 1 and %d", maxMembers)
	case opts.groupMembers < 1 || opts.groupMembers > maxMembers:
		return options{}, fmt.Errorf("--group-members must be between 1 and %d", maxMembers)
	case opts.spreadMembers < 1 || opts.spreadMembers > math.MaxInt32:
		return options{}, fmt.Errorf("--spread-members must be between 1 and %d", math.MaxInt32)
	case opts.rounds < 1:
		return options{}, errors.New("--rounds must be at least 1")
	case math.IsNaN(*seconds) || *seconds <= 0 || *seconds > maxSeconds:
		return options{}, fmt.Errorf("--seconds must be above 0 and at most %d", maxSeconds)
	}
	opts.runTime = time.Duration(*seconds * float64(time.Second))

	pattern, err := regexp.Compile(*only)
	if err != nil {
		return options{}, fmt.Errorf("--only: %w", err)
	}
	for name := range strings.SplitSeq(*suiteNames, ",") {
		i := slices.IndexFunc(suites, func(s suite) bool { return s.name == name })
		if i < 0 {
			return options{}, fmt.Errorf("--suites: there is none named %q", name)
		}
		opts.suites = append(opts.suites, suites[i])
	}
	for name := range strings.SplitSeq(*kindNames, ",") {
		i := slices.IndexFunc(nameKinds, func(k *nameKind) bool { return k.name == name })
		if i < 0 {
			return options{}, fmt.Errorf("--names: %q is neither numbered nor uuid", name)
		}
		opts.nameKinds = append(opts.nameKinds, nameKinds[i])
	}
	opts.workloads, opts.mix = matchingWorkloads(pattern, opts.members), pattern.MatchString(mixName)
	opts.gameCases, opts.changeCases = matchingCases(pattern, gameCases), matchingCases(pattern, changeCases)
	opts.groupCases, opts.partCases = matchingCases(pattern, groupCases), matchingCases(pattern, partCases)
	if len(opts.workloads)+len(opts.gameCases)+len(opts.changeCases)+len(opts.groupCases)+len(opts.partCases) == 0 && !opts.mix {
		return options{}, fmt.Errorf("--only %q matches none of %s", *only, workloadNames())
	}
	return opts, nil
}
