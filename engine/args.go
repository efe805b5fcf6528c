package engine

import (
	"rankd/engine/internal/number"
	"rankd/engine/resp"
)

func is(arg []byte, keyword string) bool { return resp.Is(arg, keyword) }

func parseInt(arg []byte) (int, error) {
	if n, ok := number.ParseInt(arg); ok {
		return n, nil
	}
	return 0, errNotInteger
}

// parseAtLeast answers anything but an integer from least up with refusal.
func parseAtLeast(arg []byte, least int, refusal replyError) (int, error) {
	if n, ok := number.ParseInt(arg); ok && n >= least {
		return n, nil
	}
	return 0, refusal
}

func parseIntPair(first, second []byte) (a, b int, err error) {
	if a, err = parseInt(first); err == nil {
		b, err = parseInt(second)
	}
	return a, b, err
}
