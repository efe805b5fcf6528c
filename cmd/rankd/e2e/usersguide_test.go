package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

func readUsersGuide(t *testing.T) guide {
	page, err := os.ReadFile("../../../docs/users.md")
	must(t, err)
	return guide{string(page), strings.NewReplacer()}
}

func TestUsersGuideIsTrue(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir())
	g := readUsersGuide(t)
	g.check(t, p.connect())

	c := p.connect()
	c.expect("AUTH game game-secret", "-WRONGPASS invalid username-password pair or user is disabled.")
	c.expect("AUTH game next-secret", "+OK")
	c.expect("LB.SUBMIT game:ladder ada 1200", "[score 1200 rank :1 previous-rank nil changed :1]")
	c.expect("AUTH analyst analyst-secret", "+OK")
	c.expect("LB.TOP game:ladder 10", "[[:1 ada 1200]]")
	c.expect("DEL game:ladder", "-NOPERM User analyst has no permissions to run the 'del' command")
	c.expect("AUTH moderator moderator-secret", "+OK")
	c.expect("LB.BAN mallory", ":1")

	p.connect().expect("ACL SETUSER game "+regexp.MustCompile("`(\\+sentinel .*?)`").FindStringSubmatch(g.page)[1], "+OK")
	client := redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName: "mymaster", SentinelAddrs: []string{p.address()},
		Username: "game", Password: "next-secret", SentinelUsername: "game", SentinelPassword: "next-secret",
	})
	t.Cleanup(func() { _ = client.Close() })
	if score, err := client.ZScore(t.Context(), "game:ladder", "ada").Result(); score != 1200 {
		t.Errorf("a Sentinel client got %v, %v", score, err)
	}
}

func TestTheRecipeMovesUsersFromRedis(t *testing.T) {
	t.Parallel()
	ours, old := start(t, t.TempDir()), startRedis(t)
	source := old.connect()
	source.expect(`ACL SETUSER app on >a >b ~app:* %R~shared "~say\"\\*" &news +@all -@geo -debug -replicaof (~x* +get) (%W~y +set)`, "+OK")
	source.expect(`ACL SETUSER reader on nopass "~it's" +@read +cluster|info +select|0`, "+OK")
	recipe := regexp.MustCompile("(?s)```sh\n(redis-cli -h old-redis.*?)```").FindStringSubmatch(readUsersGuide(t).page)[1]
	recipe = strings.NewReplacer("-h old-redis", "-h 127.0.0.1 -p "+old.port, "-h rankd-1", "-h 127.0.0.1 -p "+ours.port).Replace(recipe)
	if output, err := exec.Command("sh", "-c", recipe).CombinedOutput(); err != nil || string(output) != "OK\nOK\n" {
		t.Fatalf("the recipe printed %q: %v", output, err)
	}
	ours.connect().expect("ACL LIST", source.do("ACL LIST").String())
}
