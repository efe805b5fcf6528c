package e2e

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"

	"rankd/engine/slot"
)

// A turn adds a member to a board with the score 1, raises it to 2 with LB.SUBMIT and to 3 with LB.MSUBMIT, whose
// key is not its first argument, and reads it with a script. It returns "3", or else what went wrong. A turn that
// has failed can be repeated.
type turn func(key, member string) string

const readScoreScript = "return redis.call('ZSCORE', KEYS[1], ARGV[1])"

// debianPython is the interpreter that sees the package python3-redis.
const debianPython = "/usr/bin/python3"

// clusterClients connect to a cluster port, each with its default options.
var clusterClients = map[string]func(t *testing.T, port string) turn{
	"go-redis":  goRedisTurn,
	"rueidis":   rueidisTurn,
	"redis-cli": redisCLITurn,
	"ioredis": func(t *testing.T, port string) turn {
		return scriptTurn(t, "node", "testdata/node/cluster.mjs", "ioredis", port)
	},
	"node-redis": func(t *testing.T, port string) turn {
		return scriptTurn(t, "node", "testdata/node/cluster.mjs", "node-redis", port)
	},
	"redis-py": func(t *testing.T, port string) turn {
		return scriptTurn(t, debianPython, "testdata/python/turns.py", port)
	},
}

func textOrError(score string, err error) string {
	if err != nil {
		return err.Error()
	}
	return score
}

func goRedisTurn(t *testing.T, port string) turn {
	ctx, client := t.Context(), redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{"127.0.0.1:" + port}})
	t.Cleanup(func() { must(t, client.Close()) })
	return func(key, member string) string {
		_, err := client.TxPipelined(ctx, func(tx redis.Pipeliner) error { return tx.ZAdd(ctx, key, redis.Z{Score: 1, Member: member}).Err() })
		err = cmp.Or(err, client.Do(ctx, "LB.SUBMIT", key, member, 2).Err(), client.Do(ctx, "LB.MSUBMIT", 1, key, member, 3).Err())
		if err != nil {
			return err.Error()
		}
		return textOrError(redis.NewScript(readScoreScript).Run(ctx, client, []string{key}, member).Text())
	}
}

func rueidisTurn(t *testing.T, port string) turn {
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{"127.0.0.1:" + port}})
	must(t, err)
	t.Cleanup(client.Close)
	if client.Mode() != rueidis.ClientModeCluster {
		t.Fatalf("rueidis chose the mode %s", client.Mode())
	}
	return func(key, member string) string {
		for _, result := range client.DoMulti(t.Context(),
			client.B().Zadd().Key(key).ScoreMember().ScoreMember(1, member).Build(),
			client.B().Arbitrary("LB.SUBMIT").Keys(key).Args(member, "2").Build(),
			client.B().Arbitrary("LB.MSUBMIT", "1").Keys(key).Args(member, "3").Build(),
		) {
			if err := result.Error(); err != nil {
				return err.Error()
			}
		}
		return textOrError(rueidis.NewLuaScript(readScoreScript).Exec(t.Context(), client, []string{key}, []string{member}).ToString())
	}
}

// runBriefly returns what a program prints, or why it has failed.
func runBriefly(ctx context.Context, input, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func redisCLITurn(t *testing.T, port string) turn {
	return func(key, member string) string {
		input := fmt.Sprintf("ZADD %[1]s 1 %[2]s\nLB.SUBMIT %[1]s %[2]s 2\nLB.MSUBMIT 1 %[1]s %[2]s 3\nEVAL %[3]q 1 %[1]s %[2]s\n", key, member, readScoreScript)
		output, err := runBriefly(t.Context(), input, "redis-cli", "-c", "-p", port)
		if err == nil && strings.HasSuffix(output, "\n3") {
			return "3"
		}
		return fmt.Sprint(output, err)
	}
}

// scriptTurn starts a program that answers each line of input with the outcome of a turn.
func scriptTurn(t *testing.T, program string, args ...string) turn {
	ctx, cancel := context.WithTimeout(t.Context(), 5*waitTimeout)
	cmd := exec.CommandContext(ctx, program, args...)
	input, errInput := cmd.StdinPipe()
	output, errOutput := cmd.StdoutPipe()
	cmd.Stderr = cmd.Stdout
	must(t, errors.Join(errInput, errOutput, cmd.Start()))
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait()
	})
	lines := bufio.NewReader(output)
	return func(key, member string) string {
		_, _ = fmt.Fprintln(input, key, member) // If the program has ended, its last words say more.
		line, err := lines.ReadString('\n')
		return textOrError(strings.TrimSpace(line), err)
	}
}

func needClusterClients(t *testing.T) {
	t.Helper()
	needProgram(t, "redis-cli", "8.8.")
	needProgram(t, "redis-benchmark", "8.8.")
	needProgram(t, "node", "v")
	report := t.Skip
	if os.Getenv("CI") != "" {
		report = t.Fatal
	}
	if _, err := os.Stat("testdata/node/node_modules"); err != nil {
		report("run `npm ci` in cmd/rankd/e2e/testdata/node first")
	}
	if exec.Command(debianPython, "-c", "import importlib.util as u; assert u.find_spec('redis')").Run() != nil {
		report("install Debian's python3-redis first")
	}
}

// A clusterPlayer plays rounds. In each it adds one new member to each of its boards.
type clusterPlayer struct {
	name   string
	play   turn
	boards []string
	rounds int
}

// playThrough keeps all players busy while it calls event, and until each has played a whole round after that.
// A turn may fail only with one of the allowed errors, and is then repeated.
func playThrough(t *testing.T, players []*clusterPlayer, isAllowed func(failure string) bool, event func()) {
	t.Helper()
	var playing sync.WaitGroup
	var isOver atomic.Bool
	deadline := time.Now().Add(2 * waitTimeout)
	for _, p := range players {
		playing.Go(func() {
			for isLast := false; !isLast; p.rounds++ {
				isLast = isOver.Load()
				for boards := p.boards; len(boards) > 0; time.Sleep(25 * time.Millisecond) {
					if got := p.play(boards[0], fmt.Sprint("m", p.rounds)); got == "3" {
						boards = boards[1:]
					} else if !isAllowed(got) || time.Now().After(deadline) {
						t.Errorf("%s, on %s: %s", p.name, boards[0], got)
						return
					}
				}
			}
		})
	}
	defer playing.Wait()
	defer isOver.Store(true)
	event()
}

// benchmarkCluster checks that every increment of redis-benchmark has counted once.
func benchmarkCluster(t *testing.T, seed *node) {
	t.Helper()
	output := runTool(t, "", "redis-benchmark", "--cluster", "-p", seed.clusterPort, "-n", "500", "--csv", "-t", "incr,zadd,mset")
	expectContains(t, output, "Cluster has 2 master nodes", "\n\"INCR", "\n\"ZADD", "\n\"MSET")
	c, total := seed.connect(), 0
	for _, key := range c.do("KEYS counter:*").items {
		var n int
		_, _ = fmt.Sscan(c.do("GETDEL "+key.text).text, &n)
		total += n
	}
	// Each of its 50 connections may have sent one more by the time that it has counted enough replies.
	if total < 500 || total > 550 {
		t.Errorf("the counters add up to %d after 500 increments:\n%s", total, output)
	}
}

func TestClusterClientsFollowAMoveAFailoverAndAGroupThatIsDown(t *testing.T) {
	needClusterClients(t)
	t.Parallel()
	s := startShards(t, 1, 1, slowElections...)
	seed, replicated := s.groups[0].nodes[0], s.addGroup(3)
	s.spread()
	stays, leaves, other := s.keyIn("g1", "stays"), s.keyIn("g1", "leaves"), s.keyIn("g2", "other")
	var players []*clusterPlayer
	for name, connect := range clusterClients {
		p := &clusterPlayer{name: name, play: connect(t, seed.clusterPort)}
		for _, tag := range []string{stays, leaves, other} {
			p.boards = append(p.boards, "{"+tag+"}"+name)
		}
		players = append(players, p)
	}
	// Not every client repeats a write after TRYAGAIN, which a busy machine can cause.
	isTryAgain := func(failure string) bool { return strings.Contains(strings.ToUpper(failure), "TRYAGAIN") }

	playThrough(t, players, isTryAgain, func() { benchmarkCluster(t, seed) })
	playThrough(t, players, isTryAgain, func() { s.move(fmt.Sprint(slot.Of([]byte(leaves))), "g2") })
	leader, survivors := replicated.roles()
	playThrough(t, players, func(string) bool { return true }, func() {
		leader.kill()
		awaitMaster(seed, other, leaderOf(survivors))
	})
	benchmarkCluster(t, seed)
	for _, p := range players {
		for _, key := range p.boards {
			seed.expectEventually("ZCOUNT "+key+" 3 3", fmt.Sprint(":", p.rounds))
		}
	}

	for _, n := range survivors {
		n.kill()
	}
	c := seed.connectCluster()
	eventually(t, "g2 is down", func() bool {
		return strings.HasPrefix(c.do("GET "+other).String(), "-CLUSTERDOWN the group g2 is down")
	})
	expectContains(t, c.do("CLUSTER INFO").String(), "cluster_state:ok", "cluster_slots_fail:8193\r")
	expectContains(t, c.do("CLUSTER NODES").String(), " master,fail - ", " connected 0-16383\n")
	expectContains(t, c.do("INFO sharding").String(), "sharding_groups_down:1", "name=g2,state=down,slots=8193,nodes=3")
	var newcomers []*clusterPlayer
	for name, connect := range clusterClients {
		newcomers = append(newcomers, &clusterPlayer{name: name, play: connect(t, seed.clusterPort), boards: []string{"{" + stays + "}new-" + name}})
	}
	playThrough(t, newcomers, isTryAgain, func() {})
}
