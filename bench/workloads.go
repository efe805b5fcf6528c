package main

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// The driver replaces each occurrence of randomInt with a new random number of 12 digits that is
	// below the workload's keyspace, and each randomMember with the name of such a number.
	randomInt    = "__rand_int__"
	randomMember = memberPrefix + randomInt
	// randomBoard stands for one of the boards of the connection's route.
	randomBoard = "__board__"
	// firstMember stands for the name of the player whose id is 0.
	firstMember  = "__first__"
	scriptDigest = "__sha__"

	tiedScores   = 3000
	smallKey     = "small"
	smallMembers = 1000
)

// A workload is one case of the report.
type workload struct {
	name    string
	command []string
	// If script is not empty, it is loaded first, and its digest replaces scriptDigest.
	script string
	// If ownCommand is set, rankd gets that command while the peers run the script.
	ownCommand []string
	// If streams is set, it replaces the command: each server gets the requests of its own stream.
	streams map[*server]*requestStream
	stream  *requestStream // that of the server whose turn it is
	routes  []route        // those of the server whose turn it is
	// If watch is set, it is called before each run. The function that it returns is called after the last
	// reply and before the server's CPU time is read, and may add to the sample.
	watch func(s *server) (finish func(*sample) error)
	// If drive is set, it makes each run in place of the driver.
	drive func(ctx context.Context, s *server, requests int) (sample, error)

	pipeline, connections int
	keyspace              int       // 0 for the board's size
	tied                  bool      // The workload runs on the board with few distinct scores.
	withVolatile          bool      // Redis with persistence off also takes part.
	byCPU                 bool      // The workload is compared by requests per second of the server's CPU time.
	names                 *nameKind // nil for numbered names
}

var (
	setScore = []string{"ZADD", boardKey, randomInt, randomMember}
	// A small fixed increment would mostly leave a member in place, which is far cheaper.
	raiseScore = []string{"ZINCRBY", boardKey, randomInt, randomMember}
	// On the tied board, an increment of 1 passes thousands of members and keeps the number of distinct
	// scores small.
	raiseByOne = []string{"ZINCRBY", boardKey, "1", randomMember}
	readRank   = []string{"ZREVRANK", boardKey, randomMember}
	readTop    = []string{"ZREVRANGE", boardKey, "0", "99", "WITHSCORES"}

	pipelinedIncrements   = workload{name: "zincrby-p32", command: raiseScore, pipeline: 32, connections: 50, withVolatile: true}
	pipelinedRanks        = workload{name: "zrevrank-p32", command: readRank, pipeline: 32, connections: 50}
	unpipelinedIncrements = workload{name: "zincrby-p1", command: raiseScore, pipeline: 1, connections: 50, withVolatile: true}
	unpipelinedRanks      = workload{name: "zrevrank-p1", command: readRank, pipeline: 1, connections: 50}
	oneClientRanks        = workload{name: "zrevrank-one-client", command: readRank, pipeline: 1, connections: 1}
)

const (
	cappedScript = `redis.call('ZADD', KEYS[1], ARGV[1], ARGV[2])
local excess = redis.call('ZCARD', KEYS[1]) - tonumber(ARGV[3])
if excess > 0 then redis.call('ZREMRANGEBYRANK', KEYS[1], 0, excess - 1) end
return excess`

	submitScript = `local before = redis.call('ZREVRANK', KEYS[1], ARGV[1])
local changed = redis.call('ZADD', KEYS[1], 'GT', 'CH', ARGV[2], ARGV[1])
local now = redis.call('ZREVRANK', KEYS[1], ARGV[1], 'WITHSCORE')
return {'score', now[2], 'rank', now[1] + 1, 'previous-rank', before and before + 1, 'changed', changed}`

	aroundScript = `local n, rank = tonumber(ARGV[2]), redis.call('ZREVRANK', KEYS[1], ARGV[1])
local from = math.max(0, math.min(rank - n, redis.call('ZCARD', KEYS[1]) - 2 * n - 1))
local page, rows = redis.call('ZREVRANGE', KEYS[1], from, from + 2 * n, 'WITHSCORES'), {}
for i = 1, #page / 2 do rows[i] = {from + i, page[2 * i - 1], page[2 * i]} end
return rows`
)

func callScript(key string, args ...string) []string {
	return append([]string{"EVALSHA", scriptDigest, "1", key}, args...)
}

// allWorkloads puts LB.SUBMIT before the increments. After them, few submitted scores would beat a
// player's best.
func allWorkloads(members int) []workload {
	middle := members / 2
	return []workload{
		{name: "zadd-p32", command: setScore, pipeline: 32, connections: 50},
		{name: "lb-submit-p32", command: callScript(boardKey, randomMember, randomInt), script: submitScript,
			ownCommand: []string{"LB.SUBMIT", boardKey, randomMember, randomInt}, pipeline: 32, connections: 50},
		{name: "lb-around-p32", command: callScript(boardKey, randomMember, "5"), script: aroundScript,
			ownCommand: []string{"LB.AROUND", boardKey, randomMember, "5"}, pipeline: 32, connections: 50},
		pipelinedIncrements,
		pipelinedRanks,
		unpipelinedIncrements,
		unpipelinedRanks,
		{name: "zincrby-one-client", command: raiseScore, pipeline: 1, connections: 1},
		oneClientRanks,
		{name: "top100-p32", command: readTop, pipeline: 32, connections: 50, byCPU: true},
		{name: "one-member-p32", command: []string{"ZINCRBY", boardKey, "1", firstMember}, pipeline: 32, connections: 50},
		{name: "middle-page-p32", command: []string{"ZREVRANGE", boardKey, strconv.Itoa(middle), strconv.Itoa(middle + 19), "WITHSCORES"},
			pipeline: 32, connections: 50},
		{name: "small-board-p32", command: []string{"ZINCRBY", smallKey, randomInt, randomMember}, keyspace: smallMembers, pipeline: 32, connections: 50},
		{name: "10k-connections-p1", command: raiseScore, pipeline: 1, connections: 10_000},
		{name: "capped-script-p1", command: callScript("capped", randomInt, randomMember, "5000"), script: cappedScript, pipeline: 1, connections: 50},
		{name: "tied-zincrby-p32", command: raiseByOne, tied: true, pipeline: 32, connections: 50},
		{name: "tied-zrevrank-p32", command: readRank, tied: true, pipeline: 32, connections: 50},
	}
}

func workloadNames() string {
	var names []string
	for _, w := range allWorkloads(0) {
		names = append(names, w.name)
	}
	names = append(names, mixName)
	for _, c := range slices.Concat(gameCases, changeCases, groupCases, partCases) {
		names = append(names, c.name)
	}
	return strings.Join(names, ", ")
}

func matchingWorkloads(pattern *regexp.Regexp, members int) []workload {
	return slices.DeleteFunc(allWorkloads(members), func(w workload) bool { return !pattern.MatchString(w.name) })
}

// inFlight is the number of requests that fills every connection's pipeline.
func (w workload) inFlight() int {
	return w.pipeline * w.connections
}

// requestsLasting returns the number of requests for a run of the given length. It rounds to whole
// pipelines, because redis-benchmark sends whole pipelines and would not count the excess.
func (w workload) requestsLasting(length time.Duration, requestsPerSecond float64) int {
	wanted := int(requestsPerSecond * length.Seconds())
	return max(1, wanted/w.inFlight()) * w.inFlight()
}
