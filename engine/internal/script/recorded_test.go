package script

import (
	"bufio"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/redcon"
)

var recordFrom = flag.String("record", "",
	"rewrite testdata with the replies of the Redis at this address, which must allow DEBUG")

// TestRepliesMatchRedis replays the scripts in testdata. Each script is one line, in which ↵ stands
// for a line break. The next line is Redis 8.8's reply to a RESP2 client. If the reply to a RESP3
// client is different, it follows on another line. Each reply is quoted and starts with a tab.
func TestRepliesMatchRedis(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatal("no recordings", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			if *recordFrom != "" {
				record(t, path)
			}
			var runner Runner
			lines := readLines(t, path)
			for i, line := range lines {
				if !isScript(line) {
					continue
				}
				want := lines[i+1]
				for _, resp3 := range []bool{false, true} {
					if resp3 && i+2 < len(lines) && strings.HasPrefix(lines[i+2], "\t") {
						want = lines[i+2]
					}
					if got := replyLine(evaluate(t, &runner, sourceOf(line), resp3)); got != want {
						t.Errorf("%s:%d, RESP3 %v: %s\n got%s\nwant%s", path, i+1, resp3, line, got, want)
						break
					}
				}
			}
		})
	}
}

func isScript(line string) bool {
	return line != "" && !strings.HasPrefix(line, "\t") && !strings.HasPrefix(line, "# ")
}

func sourceOf(line string) string   { return strings.ReplaceAll(line, "↵", "\n") }
func replyLine(reply string) string { return "\t" + strconv.Quote(reply) }

func readLines(t *testing.T, path string) []string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

func record(t *testing.T, path string) {
	resp2, resp3 := dialRedis(t), dialRedis(t)
	resp2("DEBUG", "SET-DISABLE-DENY-SCRIPTS", "1")
	resp3("HELLO", "3")
	var text strings.Builder
	for _, line := range readLines(t, path) {
		if !strings.HasPrefix(line, "\t") {
			fmt.Fprintln(&text, line)
		}
		if isScript(line) {
			command := []string{"EVAL", sourceOf(line), "1", testKey, testArgs[0], testArgs[1]}
			first, second := resp2(command...), resp3(command...)
			fmt.Fprintln(&text, replyLine(first))
			if second != first {
				fmt.Fprintln(&text, replyLine(second))
			}
		}
	}
	if err := os.WriteFile(path, []byte(text.String()), 0o644); err != nil {
		t.Fatal(err)
	}
}

// dialRedis returns a function that sends a command and returns its raw reply.
func dialRedis(t *testing.T) func(args ...string) string {
	conn, err := net.Dial("tcp", *recordFrom)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	reader := bufio.NewReader(conn)
	return func(args ...string) (reply string) {
		request := redcon.AppendArray(nil, len(args))
		for _, arg := range args {
			request = redcon.AppendBulkString(request, arg)
		}
		// The answer to a PING marks the end, so the reply needs no parsing.
		const end = "$12\r\nend-of-reply\r\n"
		_, err := conn.Write(append(request, "PING end-of-reply\r\n"...))
		for err == nil && !strings.HasSuffix(reply, end) {
			var line string
			line, err = reader.ReadString('\n')
			reply += line
		}
		if err != nil {
			t.Fatal(err)
		}
		return strings.TrimSuffix(reply, end)
	}
}
