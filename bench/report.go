package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const notMeasured = "n/a"

type report struct {
	options
	lineup
	hardware string
	// results holds rankd's, then the peers'.
	results []result
}

func (r report) markdown() string {
	sections := []string{
		"## Setup", r.setupList(),
		"## Targets", r.targetTable(),
		"## Speed", r.speedTable(),
		"## Load and memory", r.memoryTable(),
	}
	return strings.Join(sections, "\n\n") + "\n"
}

func (r report) setupList() string {
	items := []string{"Hardware: " + r.hardware + "; the client runs on the same cores"}
	for _, p := range r.servers {
		items = append(items, fmt.Sprintf("%s: `%s`", p.name, p.version))
	}
	items = append(items,
		fmt.Sprintf("Client: `%s`", r.redisBenchmark.version),
		fmt.Sprintf("Board: %s members `%s<12 digits>` in one key", withCommas(r.members), memberPrefix),
		fmt.Sprintf("Rounds: %d, each run about %v; figures are medians", r.rounds, r.runTime),
		"Peers run with `appendfsync always`, no snapshots and no AOF rewrite, which favours them: rankd's automatic snapshots stay on",
	)
	for _, warning := range r.warnings {
		items = append(items, "**Note:** "+warning)
	}
	return "- " + strings.Join(items, "\n- ")
}

func (r report) targetTable() string {
	rankd, peers := r.results[0], r.results[1:]
	if len(peers) == 0 {
		return "Not judged: there is no peer to compare with."
	}
	t := newTable("Case", "Better peer", "rankd / peer", "Target", "Verdict")
	addVerdict := func(name, target string, v verdict) {
		outcome := "MISSED"
		if v.met {
			outcome = "met"
		}
		t.add(name, v.peer, fmt.Sprintf("%.2fx", v.ratio), target, outcome)
	}
	for _, w := range r.workloads {
		addVerdict(w.name, fmt.Sprintf("at least %gx", w.minRatio), judgeSpeed(w, rankd, peers))
	}
	if hasProcessFigures {
		addVerdict("resident memory, worse of two readings", fmt.Sprintf("at most %gx", maxMemoryRatio), judgeMemory(rankd, peers))
	}
	return t.String()
}

func (r report) speedTable() string {
	t := newTable("Case", "Connections", "Server", "Requests/s", "Min-max", "p99 ms", "Server CPU µs/request")
	for _, w := range r.workloads {
		for _, result := range r.results {
			s := result.summarize(w)
			t.add(w.name, strconv.Itoa(w.connections), result.server,
				formatRate(s.median.requestsPerSecond),
				formatRate(s.minRate)+"-"+formatRate(s.maxRate),
				fmt.Sprintf("%.2f", s.median.p99Millis),
				formatProcessFigure("%.2f", s.median.cpuMicros))
		}
	}
	return t.String()
}

func (r report) memoryTable() string {
	t := newTable("Server", "Load s", "Resident bytes/member after the load", "After all runs")
	for _, result := range r.results {
		t.add(result.server,
			fmt.Sprintf("%.1f", result.loadTime.Seconds()),
			formatProcessFigure("%.1f", float64(result.loadedBytes)/float64(r.members)),
			formatProcessFigure("%.1f", float64(result.finalBytes)/float64(r.members)))
	}
	return t.String()
}

func formatProcessFigure(format string, value float64) string {
	if !hasProcessFigures {
		return notMeasured
	}
	return fmt.Sprintf(format, value)
}

func formatRate(perSecond float64) string {
	return withCommas(int(math.Round(perSecond)))
}

func withCommas(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", withCommas(n/1000), n%1000)
}
