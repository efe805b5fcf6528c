package acl

import (
	"slices"

	"rankd/engine/resp"
)

// A span is count arguments, from first on, that are step apart.
type span struct{ first, count, step int }

// keySpans finds the keys of a call. Unlike the engine's KeysOf it allocates nothing, and it keeps the positions,
// which decide between the denials of several selectors. A call whose keys cannot be found fails before it uses any.
func (c *Command) keySpans(args [][]byte) (spans [2]span) {
	keys := &c.keys
	if keys.First > 0 {
		last := keys.Last
		if last < 0 {
			last += len(args)
		}
		spans[0] = span{keys.First, (last-keys.First)/keys.Step + 1, keys.Step}
	}
	switch {
	case keys.AfterStreams:
		spans[1] = streamKeys(args)
	case keys.AfterStore:
		spans[1] = parseSort(args).destination
	case keys.CountAt > 0:
		step := 1
		if keys.Paired {
			step = 2
		} else if keys.Tripled {
			step = 3
		}
		if n, ok := resp.ParseInt(args[keys.CountAt]); ok && n >= 0 && n <= (len(args)-keys.CountAt-1)/step {
			spans[1] = span{keys.CountAt + 1, n, step}
		}
	}
	return spans
}

// streamKeys steps over the options, because a group or a consumer may be called "streams".
func streamKeys(args [][]byte) span {
	for i := 1; i < len(args); i++ {
		switch keyword := args[i]; {
		case resp.Is(keyword, "streams"):
			return span{i + 1, (len(args) - i - 1) / 2, 1}
		case resp.Is(keyword, "group"):
			i += 2
		case resp.Is(keyword, "count"), resp.Is(keyword, "block"), resp.Is(keyword, "claim"):
			i++
		}
	}
	return span{}
}

type sortCall struct {
	destination span
	// joinOption is the first option that reads other keys, or "". As in Redis, every GET counts.
	joinOption string
}

func parseSort(args [][]byte) (call sortCall) {
	for i := 2; i+1 < len(args); i++ {
		switch option := args[i]; {
		case resp.Is(option, "limit"):
			i += 2
		case resp.Is(option, "store"):
			i++
			call.destination = span{i, 1, 1}
		case resp.Is(option, "by"):
			i++
			if call.joinOption == "" && slices.Contains(args[i], '*') {
				call.joinOption = "BY"
			}
		case resp.Is(option, "get"):
			i++
			if call.joinOption == "" {
				call.joinOption = "GET"
			}
		}
	}
	return call
}

// firstKeyAccess adds what an option needs: SET with GET returns the old value.
func (c *Command) firstKeyAccess(args [][]byte) Access {
	if c.name == "set" && hasKeyword(args[3:], "get") {
		return ReadWrite
	}
	return c.firstKey
}

// hasKeyword may take a value for a keyword, which only asks for more rights.
func hasKeyword(args [][]byte, keywords ...string) bool {
	for _, arg := range args {
		for _, keyword := range keywords {
			if resp.Is(arg, keyword) {
				return true
			}
		}
	}
	return false
}
