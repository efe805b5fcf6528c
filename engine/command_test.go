package engine

import (
	"bytes"
	"testing"
)

func TestKeysOfPicksTheKeyArguments(t *testing.T) {
	const refused = "refused"
	for line, want := range map[string]string{
		"PING a":                          "",
		"ZADD a 1 m":                      "a",
		"RENAME a b":                      "a b",
		"DEL a b c":                       "a b c",
		"ZMPOP 2 a b MIN":                 "a b",
		"ZUNIONSTORE o 2 a b WEIGHTS 1 2": "o a b",
		"ZUNION 3 a b":                    refused,
		"ZUNION -1 a":                     refused,
		"ZUNION a b":                      refused,
	} {
		call := connect(t, nil).request(parseLine(line)).Calls[0]
		got := refused
		if keys, ok := call.Command.KeysOf(call.Args); ok {
			got = string(bytes.Join(keys, []byte(" ")))
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
