package main

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/redcon"
)

func TestClaimsAreExactOnAQuietBoard(t *testing.T) {
	for _, names := range nameKinds {
		for _, scores := range []int{1, 7, 1 << 30} {
			sorted := newBoard(names, 300, scores)
			b := board{names: names, arrivals: slices.SortedFunc(slices.Values(sorted.arrivals), func(a, b player) int { return int(a.id - b.id) })}
			var claims []claim
			for rank := 3; rank < len(sorted.bestFirst); rank += 5 {
				p := sorted.bestFirst[rank]
				id, err := b.idOf([]byte(b.member(p)))
				if err != nil {
					t.Fatal(err)
				}
				firstTied := slices.IndexFunc(sorted.bestFirst, func(other player) bool { return other.score == p.score })
				claims = append(claims, claim{id: id, ahead: rank, hasScore: true, score: int(p.score)}, claim{id: id, ahead: firstTied, sharesRank: true})
			}
			if err := checkClaims(claims, b, b); err != nil {
				t.Fatal(err)
			}
			for _, spoil := range []func(*claim){func(c *claim) { c.ahead++ }, func(c *claim) { c.ahead-- }, func(c *claim) { c.score++ }} {
				wrong := slices.Clone(claims)
				spoil(&wrong[20])
				if checkClaims(wrong, b, b) == nil {
					t.Errorf("%+v passed in place of %+v", wrong[20], claims[20])
				}
			}
		}
	}
}

func TestClaimsUnderWritesHaveBounds(t *testing.T) {
	before := boardOf(numberedNames, 5, func(id int) int { return 10 * id })
	after := boardOf(numberedNames, 5, func(id int) int { return []int{0, 25, 20, 30, 40}[id] })
	for ahead, isRight := range []bool{false, false, true, true, false} {
		if err := checkClaims([]claim{{id: 2, ahead: ahead}}, before, after); (err == nil) != isRight {
			t.Errorf("%d ahead: %v", ahead, err)
		}
	}
}

// serveRecipe answers the recipe's reads from the keys of one master.
func serveRecipe(t *testing.T, b board, master int, countError int) (port string) {
	keys := map[string][]player{}
	for _, p := range b.bestFirst {
		if owner, key := placeInRecipe([]byte(b.member(p))); owner == master {
			keys[key] = append(keys[key], p)
		}
	}
	return serveOnLoopback(t, func(conn redcon.Conn, command redcon.Command) {
		players, arg := keys[string(command.Args[1])], string(command.Args[2])
		switch i := slices.IndexFunc(players, func(p player) bool { return b.member(p) == arg }); string(command.Args[0]) {
		case "ZSCORE":
			conn.WriteBulkString(strconv.Itoa(int(players[i].score)))
		case "ZCOUNT":
			bound, _ := strconv.Atoi(strings.TrimPrefix(arg, "("))
			conn.WriteInt(countError + len(slices.DeleteFunc(slices.Clone(players), func(p player) bool { return int(p.score) <= bound })))
		case "ZREVRANGE":
			conn.WriteArray(2 * len(players))
			for _, p := range players {
				conn.WriteBulkString(b.member(p))
				conn.WriteBulkString(strconv.Itoa(int(p.score)))
			}
		default:
			conn.WriteError("ERR unknown command")
		}
	})
}

func TestTheRecipeFailsOnlyOnErrorsAndWrongAnswers(t *testing.T) {
	sorted := newBoard(numberedNames, 150, 40)
	b := board{names: numberedNames, arrivals: slices.SortedFunc(slices.Values(sorted.arrivals), func(a, b player) int { return int(a.id - b.id) })}
	for _, test := range []struct {
		op         *operation
		countError int
		want       string
	}{{spreadRanks, 0, ""}, {spreadTops, 0, ""}, {spreadRanks, 1, "ahead of"}, {spreadIncrements, 0, "unknown command"}} {
		c := &contender{server: &server{process: &os.Process{Pid: os.Getpid()}}, isRecipe: true, board: b}
		for master := range masterCount {
			c.ports = append(c.ports, serveRecipe(t, sorted, master, test.countError))
		}
		_, err := c.runAndCheck(t.Context(), partsLoad{op: test.op, pipeline: 2, connections: 6}, 24)
		if test.want == "" && (err != nil || c.checked == 0) || test.want != "" && (err == nil || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%s gave %v after %d claims, want %q", test.op.name, err, c.checked, test.want)
		}
	}
}
