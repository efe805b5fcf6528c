package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

const notMeasured = "n/a"

// A report is the speed suite's results on one board.
type report struct {
	members   int
	tied      bool
	workloads []workload
	// results holds rankd's result first, and then those of the peers.
	results []result
}

func (r report) markdown() string {
	sections := []string{"### Scattered scores", r.targetTable(), r.speedTable(), r.memoryTable()}
	if r.tied {
		sections[0] = fmt.Sprintf("### %s distinct scores", withCommas(tiedScores))
	}
	if r.results[0].mix != nil {
		sections = append(sections, mixTable(r.results))
	}
	return strings.Join(sections, "\n\n")
}

func (r report) durablePeers() []result {
	return slices.DeleteFunc(slices.Clone(r.results[1:]), func(r result) bool { return r.server == volatileName })
}

func (r report) bars() (bars []bar) {
	for _, w := range r.workloads {
		if peers := r.durablePeers(); len(peers) > 0 {
			bars = append(bars, bar{w.label(), judgeSpeed(w, r.results[0], peers).ratio})
		}
	}
	return bars
}

func (w workload) label() string {
	if w.byCPU && hasProcessFigures {
		return w.name + ", per CPU second"
	}
	return w.name
}

func (r report) targetTable() string {
	rankd, peers := r.results[0], r.durablePeers()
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
		addVerdict(w.label(), fmt.Sprintf("at least %gx", w.minRatio), judgeSpeed(w, rankd, peers))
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
			if result.samples[w.name] == nil {
				continue
			}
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
