package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"rankd/engine/slot"
)

// webShards is an installation whose nodes all have --http-addr.
type webShards struct {
	*shards
	httpAddresses map[*node]string
}

// startWebShards starts a group of each size, and spreads the slots over them.
func startWebShards(t *testing.T, sizes ...int) webShards {
	s := webShards{&shards{network: newNetwork(t)}, map[*node]string{}}
	for i, size := range sizes {
		c := s.planWebGroup(size)
		startAll(c.nodes)
		if i == 0 {
			c.nodes[0].expectEventually("SHARDING ENABLE", "+OK")
		}
	}
	s.awaitGroups()
	s.spread()
	return s
}

func (s webShards) planWebGroup(size int) *cluster {
	c := s.planGroup(size)
	for _, n := range c.nodes {
		s.httpAddresses[n] = "127.0.0.1:" + freePort(s.t)
		n.flags = append(n.flags, "--http-addr", s.httpAddresses[n])
	}
	return c
}

func (s webShards) url(n *node) string { return "http://" + s.httpAddresses[n] }

// awaitPage asks until the status and the body, joined by a space, contain all parts. It returns the body.
func awaitPage(t *testing.T, url string, parts ...string) (body string) {
	t.Helper()
	var got string
	defer func() {
		if t.Failed() {
			t.Log("the last answer was", got)
		}
	}()
	eventually(t, fmt.Sprintf("%s gives %q", url, parts), func() bool {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		must(t, err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		data, _ := io.ReadAll(response.Body) // A body that is cut short fails the comparison.
		must(t, response.Body.Close())
		body, got = string(data), fmt.Sprint(response.StatusCode, " ", string(data))
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(got, part) })
	})
	return body
}

// walkBoards returns the name and the group of each board that a whole walk finds, and then the missing groups.
func walkBoards(t *testing.T, url string) (found string, steps int) {
	var lines []string
	for cursor := ""; steps == 0 || cursor != ""; steps++ {
		var step struct {
			Boards []struct {
				Name  shownName
				Group string
			}
			MissingGroups []string
			Cursor        string
		}
		must(t, json.Unmarshal([]byte(awaitPage(t, url+"/api/boards?cursor="+cursor, "200 ")), &step))
		for _, board := range step.Boards {
			lines = append(lines, board.Name.Text+"@"+board.Group)
		}
		for _, group := range step.MissingGroups {
			lines = append(lines, "~"+group)
		}
		cursor = step.Cursor
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), " "), steps
}

func awaitBoards(t *testing.T, url, want string) (steps int) {
	t.Helper()
	eventually(t, "the console lists "+want, func() bool {
		var found string
		found, steps = walkBoards(t, url)
		return found == want
	})
	return steps
}

func TestTheConsoleOfAnyNodeCoversAllGroups(t *testing.T) {
	t.Parallel()
	s := startWebShards(t, 3, 1, 1)
	leader, followers := s.groups[0].roles()
	url, second, third := s.url(followers[0]), s.groups[1].nodes[0], s.groups[2].nodes[0]
	a, b, c := s.keyIn("g1", "a"), s.keyIn("g2", "b"), s.keyIn("g3", "c")
	archive := "{" + b + "}:season:1"
	for _, line := range []string{
		"LB.FEED ON MAXBYTES 1000000", "LB.BAN cheat", "ZADD " + a + " 1 ada", "LB.CREATE " + b, "ZADD " + b + " 5 old", "LB.ROTATE " + b,
		"ZADD " + b + " 2 bob", "ZADD " + c + " 3 cy", "EVAL 'for i = 1, 4000 do redis.call(\"set\", KEYS[1] .. i, 1) end' 1 {" + b + "}",
		"ACL SETUSER narrow on >pw %R~" + b + " +@read",
	} {
		leader.expectSuccess(line)
	}

	t.Log("each view reads the board's own group")
	all := fmt.Sprintf("%s@g1 %s@g2 %s@g3 %s@g2", a, b, c, archive)
	if steps := awaitBoards(t, url, all); steps < 2 {
		t.Errorf("one step has looked at all of a group's 4,000 keys")
	}
	board := "?db=0&key=" + b
	awaitPage(t, url+"/api/boards?filter="+c, `"exact":[{"db":0,"name":{"text":"`+c)
	awaitPage(t, url+"/api/board"+board, fmt.Sprintf(`"group":"g2","slot":%d`, slot.Of([]byte(b))), `"seasonCount":1`)
	awaitPage(t, url+"/api/board?db=0&key="+archive, `"parent":{"text":"`+b+`"`)
	awaitPage(t, url+"/api/rows"+board, `"bob"`)
	awaitPage(t, url+"/api/shape"+board, `"members":1`)
	awaitPage(t, url+"/api/player"+board+"&member=bob", `"rank":1`)
	awaitPage(t, url+"/api/player"+board+"&member=cheat", `"isBanned":true`)
	awaitPage(t, url+"/api/feed", `"limitBytes":3000000`)
	awaitPage(t, url+"/api/groups", `"name":"g2","state":"up"`, `"keys":4002`, `"source":"g1","target":"g3","step":"done"`, `"role":"leader"`)
	fetch(t, url+"/api/board?db=1&key="+b, http.StatusNotFound)
	fetch(t, url+"/api/boards?cursor=0-1,x", http.StatusBadRequest)
	stream := openTopStream(t, url, board[1:], "")
	expectContains(t, stream.next(), "bob")
	second.expectSuccess("ZADD " + b + " 9 eve")
	for !strings.Contains(stream.next(), "eve") {
	}

	t.Log("a user sees no more of another group than of this one")
	narrow := strings.Replace(url, "//", "//narrow:pw@", 1)
	awaitBoards(t, narrow, b+"@g2")
	awaitPage(t, narrow+"/api/rows?db=0&key="+c, "404 ")
	awaitPage(t, narrow+"/api/groups", "403 ")

	t.Log("a group that is down is named, and the rest still shows")
	third.kill()
	awaitBoards(t, url, fmt.Sprintf("%s@g1 %s@g2 %s@g2 ~g3", a, b, archive))
	awaitPage(t, url+"/api/boards?filter="+c, `"missingGroups":["g3"]`)
	awaitPage(t, url+"/api/board?db=0&key="+c, "503 the group g3 is down")
	awaitPage(t, url+"/api/groups", `"name":"g3","state":"down"`, `"name":"g2","state":"up"`)
	awaitPage(t, url+"/api/status", "cannot reach the group g3")
	awaitPage(t, url+"/api/feed", `"isPartial":true`)
	awaitPage(t, url+"/readyz", "200 ok")

	t.Log("a group with older data is not ready until all groups have answered")
	second.terminate()
	runTool(t, "", binary, "cluster", "recover", "--dir", second.dir, "--yes")
	second.start()
	awaitPage(t, s.url(second)+"/readyz", "503 paused")
	awaitPage(t, s.url(second)+"/healthz", "200 ok")
	awaitPage(t, s.url(second)+"/metrics", "rankd_sharding_paused{group=\"g2\",installation=\""+s.status().Installation+"\"} 1")
	awaitPage(t, url+"/api/groups", `"name":"g2","state":"paused"`)
	awaitBoards(t, s.url(second), a+"@g1 ~g2 ~g3")
	third.start()
	awaitPage(t, s.url(second)+"/readyz", "200 ok")

	t.Log("a node whose own group is down shows the others, and a new group waits for that home")
	leader.kill()
	followers[1].kill()
	awaitPage(t, url+"/api/status", `"readiness":"no leader"`, `"forwards":true`)
	awaitPage(t, url+"/api/rows"+board, `"eve"`)
	awaitPage(t, url+"/api/bans?db=0", `"cheat"`)
	newcomer := s.planWebGroup(1).nodes[0]
	newcomer.spawn()
	awaitPage(t, s.url(newcomer)+"/readyz", "503 waiting to join the other groups")
	awaitPage(t, s.url(newcomer)+"/healthz", "200 ok")
	awaitPage(t, s.url(newcomer)+"/api/status", "503 This node has yet to get the users")
	newcomer.kill()
	startAll([]*node{leader, followers[1]})
}

func TestAConsoleWithOldUsersReadsNothingFromOtherGroups(t *testing.T) {
	t.Parallel()
	s := startWebShards(t, 1, 3)
	home, key := s.groups[0].nodes[0], s.keyIn("g1", "a")
	home.expectSuccess("ZADD " + key + " 1 ada")
	home.expectSuccess("ACL SETUSER viewer on >pw %R~* +@read")
	leader, followers := s.groups[1].roles()
	rows := strings.Replace(s.url(followers[0]), "//", "//viewer:pw@", 1) + "/api/rows?db=0&key=" + key
	awaitPage(t, rows, "200 ", "ada")
	leader.kill()
	followers[1].kill()
	awaitPage(t, s.url(followers[0])+"/readyz", "503 no leader")
	awaitPage(t, rows, "200 ", "ada")
	home.expectSuccess("ACL SETUSER viewer resetkeys")
	awaitPage(t, rows, "503 the users have changed while this node was out of touch")
	startAll([]*node{leader, followers[1]})
}
