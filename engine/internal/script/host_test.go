package script

import (
	"context"
	"strings"
	"testing"

	"github.com/tidwall/redcon"

	"rankd/engine/resp"
)

const testKey = "board"

var testArgs = []string{"3", ""}

type hostFunc func(args [][]byte, resp3 bool, remainingBytes int) ([]byte, int)

func (f hostFunc) Call(args [][]byte, resp3 bool, remainingBytes int) ([]byte, int) {
	return f(args, resp3, remainingBytes)
}

// cannedReplies holds Redis's reply to each command in RESP2 and, if it is different, in RESP3.
var cannedReplies = map[string][2]string{
	"ping":                    {"+PONG\r\n"},
	"get none":                {"$-1\r\n", "_\r\n"},
	"mget none none":          {"*2\r\n$-1\r\n$-1\r\n", "*2\r\n_\r\n_\r\n"},
	"zmpop 1 none min":        {"*-1\r\n", "_\r\n"},
	"zadd none x y":           {"-ERR value is not a valid float\r\n"},
	"debug protocol integer":  {":12345\r\n"},
	"debug protocol double":   {"$5\r\n3.141\r\n", ",3.141\r\n"},
	"debug protocol true":     {":1\r\n", "#t\r\n"},
	"debug protocol false":    {":0\r\n", "#f\r\n"},
	"debug protocol array":    {"*3\r\n:0\r\n:1\r\n:2\r\n"},
	"debug protocol set":      {"*3\r\n:0\r\n:1\r\n:2\r\n", "~3\r\n:0\r\n:1\r\n:2\r\n"},
	"debug protocol map":      {"*6\r\n:0\r\n:0\r\n:1\r\n:1\r\n:2\r\n:0\r\n", "%3\r\n:0\r\n#f\r\n:1\r\n#t\r\n:2\r\n#f\r\n"},
	"debug protocol verbatim": {"$25\r\nThis is a verbatim\nstring\r\n", "=29\r\ntxt:This is a verbatim\nstring\r\n"},
	"debug protocol bignum":   {"$37\r\n1234567999999999999999999999999999999\r\n", "(1234567999999999999999999999999999999\r\n"},
}

// cannedHost knows ECHO, and the commands of cannedReplies.
var cannedHost = hostFunc(func(args [][]byte, resp3 bool, _ int) ([]byte, int) {
	words := make([]string, len(args))
	for i, arg := range args {
		if arg == nil {
			panic("nil argument")
		}
		words[i] = string(arg)
	}
	if words[0] == "echo" {
		return redcon.AppendBulk(nil, args[1]), 0
	}
	replies, ok := cannedReplies[strings.Join(words, " ")]
	if !ok {
		return []byte("-ERR Unknown Redis command called from script\r\n"), 0
	}
	if resp3 && replies[1] != "" {
		return []byte(replies[1]), 0
	}
	return []byte(replies[0]), 0
})

func newInvocation(program *Program) Invocation {
	return Invocation{
		Program: program,
		Keys:    [][]byte{[]byte(testKey)},
		Args:    [][]byte{[]byte(testArgs[0]), []byte(testArgs[1])},
		Host:    cannedHost,
		Out:     &resp.Writer{LimitBytes: 1 << 30},
	}
}

func mustCompile(t testing.TB, source string) Invocation {
	t.Helper()
	program, err := Compile([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return newInvocation(program)
}

// evaluate returns the reply that a server would send.
func evaluate(t *testing.T, runner *Runner, source string, resp3 bool) string {
	t.Helper()
	program, err := Compile([]byte(source))
	call := newInvocation(program)
	call.Out.RESP3 = resp3
	if err == nil {
		var aborted bool
		aborted, err = runner.Run(context.Background(), call)
		if aborted {
			t.Errorf("%s: aborted: %v", source, err)
		}
	}
	if err != nil {
		call.Out.Rewind(0)
		call.Out.Error(err.Error())
	}
	return string(call.Out.Buffer)
}

func (hostFunc) Allows([][]byte) (bool, error) { return true, nil }
