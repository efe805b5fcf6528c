package main

import (
	"regexp"
	"strings"
	"time"
)

const (
	// randomInt is replaced by redis-benchmark with 12 digits below the board's
	// size, drawn anew for each occurrence.
	randomInt    = "__rand_int__"
	randomMember = memberPrefix + randomInt

	// maxMemoryRatio is the target for rankd's resident memory over the smaller peer's.
	maxMemoryRatio = 0.85
)

// A workload is one case of the report.
type workload struct {
	name        string
	command     []string
	pipeline    int
	connections int
	// script, unless empty, is loaded first, and its digest replaces scriptDigest.
	script string
	// minRatio is the target for rankd's rate over the faster peer's.
	minRatio float64
}

var (
	setScore = []string{"ZADD", boardKey, randomInt, randomMember}
	// A small fixed increment would mostly leave a member in place, which is far cheaper.
	raiseScore = []string{"ZINCRBY", boardKey, randomInt, randomMember}
	readRank   = []string{"ZREVRANK", boardKey, randomMember}
)

const (
	scriptDigest = "__sha__"
	cappedScript = `redis.call('ZADD', KEYS[1], ARGV[1], ARGV[2])
local excess = redis.call('ZCARD', KEYS[1]) - tonumber(ARGV[3])
if excess > 0 then redis.call('ZREMRANGEBYRANK', KEYS[1], 0, excess - 1) end
return excess`
)

var submitCapped = []string{"EVALSHA", scriptDigest, "1", "capped", randomInt, randomMember, "5000"}

var workloads = []workload{
	{name: "zadd-p32", command: setScore, pipeline: 32, connections: 50, minRatio: 3},
	{name: "zincrby-p32", command: raiseScore, pipeline: 32, connections: 50, minRatio: 3},
	{name: "zrevrank-p32", command: readRank, pipeline: 32, connections: 50, minRatio: 4},
	{name: "zincrby-p1", command: raiseScore, pipeline: 1, connections: 50, minRatio: 0.9},
	{name: "zrevrank-p1", command: readRank, pipeline: 1, connections: 50, minRatio: 0.9},
	{name: "capped-script-p1", command: submitCapped, script: cappedScript, pipeline: 1, connections: 50, minRatio: 1},
}

func matchingWorkloads(pattern *regexp.Regexp) []workload {
	var matching []workload
	for _, w := range workloads {
		if pattern.MatchString(w.name) {
			matching = append(matching, w)
		}
	}
	return matching
}

func workloadNames() string {
	var names []string
	for _, w := range workloads {
		names = append(names, w.name)
	}
	return strings.Join(names, ", ")
}

// inFlight is the number of requests that fills every connection's pipeline.
func (w workload) inFlight() int {
	return w.pipeline * w.connections
}

// requestsLasting sizes a run. It counts in whole pipelines, because
// redis-benchmark sends whole pipelines and would not count the excess.
func (w workload) requestsLasting(length time.Duration, requestsPerSecond float64) int {
	wanted := int(requestsPerSecond * length.Seconds())
	return max(1, wanted/w.inFlight()) * w.inFlight()
}
