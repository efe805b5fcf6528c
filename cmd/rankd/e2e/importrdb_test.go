package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// write sends commands, one on each line, and fails if any gets an error.
func (c *connection) write(lines string) {
	c.t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		if got := c.do(strings.TrimSpace(line)); got.kind == '-' {
			c.t.Fatalf("%s gave %s", line, got)
		}
	}
}

// These fields of XINFO STREAM FULL depend on the layout in memory, or on when a consumer was created.
var localStreamFields = regexp.MustCompile(`(radix-tree-\w+|seen-time|active-time|iids-added|iids-duplicates) :-?\d+`)

// describeKeys lists the deadlines and values of a database's keys that match a pattern.
func (c *connection) describeKeys(db int, pattern string) string {
	c.t.Helper()
	c.expect(fmt.Sprint("SELECT ", db), "+OK")
	defer c.expect("SELECT 0", "+OK")
	var text strings.Builder
	for _, item := range sorted(c.do("KEYS "+pattern), 1).items {
		key := item.text
		if key == "rankd:import:position" {
			continue
		}
		var value string
		switch c.do("TYPE " + key).text {
		case "string":
			value = c.do("DIGEST " + key).String()
		case "list":
			value = c.do("LRANGE " + key + " 0 -1").String()
		case "set":
			value = sorted(c.do("SMEMBERS "+key), 1).String()
		case "zset":
			value = c.do("ZRANGE " + key + " 0 -1 WITHSCORES").String()
		case "hash":
			value = sorted(c.do("HGETALL "+key), 2).String()
		case "stream":
			value = localStreamFields.ReplaceAllString(c.do("XINFO STREAM "+key+" FULL COUNT 0").String(), "")
		}
		fmt.Fprintln(&text, key, c.do("PEXPIRETIME "+key), value)
	}
	return text.String()
}

func expectSameKeys(there, here *connection, pattern string, databases ...int) {
	here.t.Helper()
	for _, db := range databases {
		want, got := strings.Split(there.describeKeys(db, pattern), "\n"), strings.Split(here.describeKeys(db, pattern), "\n")
		for i := range min(len(want), len(got)) {
			if got[i] != want[i] {
				here.t.Fatalf("database %d has\n%.2000s\nwhere the source has\n%.2000s", db, got[i], want[i])
			}
		}
	}
}

const keysOfEachType = `
	SET text hello PXAT 4102444800000
	RPUSH list a 1 b
	PEXPIREAT list 4102444800001
	SADD set a b 3
	HSET hash f 1 g v
	ZADD zset 1.5 a -inf b
	XADD stream 1-0 a 1
	XADD stream 2-0 a 2
	XADD stream 3-0 b 3 c 4
	XADD stream 4-0 a 5
	XADD stream 5-0 a 6
	XGROUP CREATE stream g 0
	XREADGROUP GROUP g ada COUNT 4 STREAMS stream >
	XCLAIM stream g bob 0 2-0 RETRYCOUNT 7
	XGROUP CREATECONSUMER stream g idle
	XTRIM stream MAXLEN 4
	XDEL stream 3-0
	XCFGSET stream IDMP-DURATION 5000 IDMP-MAXSIZE 7
	XADD stream IDMP producer token * a 7
	XGROUP CREATE emptystream g $ MKSTREAM
	XADD trimmedstream MAXLEN 0 7-7 a 1
	SELECT 3
	SET other db
	SELECT 0`

func TestImportOfAnRDBFile(t *testing.T) {
	t.Parallel()
	there, server := startRedis(t).connect(), start(t, t.TempDir())
	here := server.connect()
	there.write(keysOfEachType + `
		SETRANGE longtext 5000000 end
		EVAL "for i = 1, 30000 do redis.call('RPUSH', 'longlist', i) end" 0
		ARSET array 0 a
		SAVE`)
	path := filepath.Join(there.do("CONFIG GET dir").items[1].text, "dump.rdb")
	data, err := os.ReadFile(path)
	must(t, err)
	failure := func(words, input string, args ...string) {
		t.Helper()
		expectFailure(t, words, input, append([]string{"import", "--addr", server.address()}, args...)...)
		here.expect("DBSIZE", ":0")
	}
	failure(`"array"`, "", path)
	failure("ends too early", string(data[:len(data)-20]), "--exclude", "array", "-")
	failure("checksum", strings.Replace(string(data), "hello", "jello", 1), "--exclude", "array", "-")
	failure("--key", "ada,1200\n", "-")
	failure("would mix", "", "--exclude", "array", "--db", "1", path)
	there.write("DEL array")

	here.write("SET list mine\nSET text mine")
	expectContains(t, server.tool("", "import", "--exclude", "array", path), `skipped "list"`, `skipped "text"`, "Imported 9 keys and skipped 2.")
	here.expect("MGET list text", "[mine mine]")
	here.expect("KEYS rankd:*", "[]")
	expectContains(t, server.tool(string(data), "import", "--exclude", "array", "--replace", "-"), "Imported 11 keys and skipped 0.")
	expectSameKeys(there, here, "*", 0, 3)

	server.tool("", "import", "--match", "z*", "--db", "5", path)
	here.write("SELECT 5")
	here.expect("KEYS *", "[zset]")
}
