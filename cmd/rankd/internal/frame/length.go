package frame

import (
	"bytes"
	"math"
	"strconv"
)

const (
	invalidLength = math.MinInt

	// Redis also refuses lengths past these limits, so the error uses Redis's wording.
	maxRedisArgs     = math.MaxInt32
	maxRedisArgBytes = 512 << 20
)

// parseLength reads a number and CRLF. Like Redis, it accepts only the canonical form of the number.
func parseLength(line []byte) int {
	digits, ended := bytes.CutSuffix(line, []byte("\r\n"))
	n, err := strconv.Atoi(string(digits))
	var shortest [20]byte
	if !ended || err != nil || !bytes.Equal(strconv.AppendInt(shortest[:0], int64(n), 10), digits) {
		return invalidLength
	}
	return n
}
