package router

import "bytes"

const lineEndBytes = len("\r\n")

// replyBytes returns the size of the first of some replies in RESP2 or RESP3, or 0 if that reply is not whole.
func replyBytes(replies []byte) int {
	at := 0
	for missing := 1; missing > 0; missing-- {
		if at >= len(replies) {
			return 0
		}
		kind, start := replies[at], at+1
		for at < len(replies) && replies[at] != '\n' { // Most lines are too short for bytes.IndexByte to pay.
			at++
		}
		at++
		if at > len(replies) || at-start < lineEndBytes {
			return 0
		}
		switch line := replies[start : at-lineEndBytes]; kind {
		case '$', '=', '!':
			if n := lengthIn(line); n >= 0 {
				at += n + lineEndBytes
			}
		case '*', '~', '>':
			missing += max(0, lengthIn(line))
		case '%':
			missing += 2 * max(0, lengthIn(line))
		}
	}
	if at > len(replies) {
		return 0
	}
	return at
}

// lengthIn returns -1 unless the line is a number that is not negative.
func lengthIn(line []byte) (n int) {
	const maxDigits = 18
	if len(line) == 0 || len(line) > maxDigits {
		return -1
	}
	for _, digit := range line {
		if digit < '0' || digit > '9' {
			return -1
		}
		n = 10*n + int(digit-'0')
	}
	return n
}

// cutHeader returns the number on a reply's first line, and what follows that line.
func cutHeader(reply []byte) (n int, rest []byte) {
	line, rest, _ := bytes.Cut(reply, []byte("\r\n"))
	return lengthIn(line[min(1, len(line)):]), rest
}

// cutString returns the bulk string that some replies start with, and what follows it.
func cutString(replies []byte) (text, rest []byte) {
	n, rest := cutHeader(replies)
	if n < 0 || n+lineEndBytes > len(rest) {
		return nil, nil
	}
	return rest[:n], rest[n+lineEndBytes:]
}

func isError(reply []byte) bool { return len(reply) > 0 && reply[0] == '-' }

func isNull(reply []byte) bool {
	return string(reply) == "$-1\r\n" || string(reply) == "*-1\r\n" || string(reply) == "_\r\n"
}

// errorText returns "" unless the reply is an error.
func errorText(reply []byte) string {
	if !isError(reply) {
		return ""
	}
	line, _, _ := bytes.Cut(reply[1:], []byte("\r\n"))
	return string(line)
}
