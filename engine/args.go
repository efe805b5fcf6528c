package engine

import "rankd/engine/internal/number"

// is reports whether arg is a keyword, given in lower case, in any case.
func is(arg []byte, keyword string) bool {
	if len(arg) != len(keyword) {
		return false
	}
	for i, c := range arg {
		if lower(c) != keyword[i] {
			return false
		}
	}
	return true
}

// lower folds ASCII only. Unicode folding would take the Kelvin sign for a K.
func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c + 'a' - 'A'
	}
	return c
}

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
