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
	names     *nameKind
	tied      bool
	workloads []workload
	// results holds rankd's result first, and then those of the peers.
	results []result
}

func (r report) markdown() string {
	scores := "scattered scores"
	if r.tied {
		scores = withCommas(tiedScores) + " distinct scores"
	}
	sections := []string{fmt.Sprintf("### Names `%s`, %s", r.names.example, scores), r.ratioTable(), r.speedTable(), r.memoryTable()}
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
			bars = append(bars, bar{r.names.name + ": " + w.label(), speedRatio(w, r.results[0], peers).ratio})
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

func (r report) ratioTable() string {
	rankd, peers := r.results[0], r.durablePeers()
	if len(peers) == 0 {
		return "There is no peer to compare with."
	}
	t := newTable("Case", "Better peer", "rankd / peer", "Requests/s: rankd, peer", "p99 ms: rankd, peer", "CPU µs/request: rankd, peer")
	for _, w := range r.workloads {
		better := speedRatio(w, rankd, peers)
		ours, theirs := rankd.summarize(w).median, better.peer.summarize(w).median
		t.add(w.label(), better.peer.server, fmt.Sprintf("%.2fx", better.ratio),
			formatRate(ours.requestsPerSecond)+", "+formatRate(theirs.requestsPerSecond),
			fmt.Sprintf("%.2f, %.2f", ours.p99Millis, theirs.p99Millis),
			formatProcessFigure("%.1f", ours.cpuMicros)+", "+formatProcessFigure("%.1f", theirs.cpuMicros))
	}
	if hasProcessFigures {
		better := memoryRatio(rankd, peers)
		t.add("resident memory, worse of two readings", better.peer.server, fmt.Sprintf("%.2fx", better.ratio), "", "", "")
	}
	return t.String()
}

// String gives the rate, and the server's CPU time for a request.
func (s sample) String() string {
	return fmt.Sprintf("%s/s at %s µs of CPU", formatRate(s.requestsPerSecond), formatProcessFigure("%.1f", s.cpuMicros))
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
