package resp

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// A page of a board is mostly short names and whole scores, and formatting them is most of its
// cost. The functions in this file handle just those cases, without a loop over digits.

// shortBytes is the first length that has more than two digits.
const shortBytes = 100

func appendShortBulk(buffer, data []byte) []byte {
	if n := byte(len(data)); n < 10 {
		buffer = append(buffer, '$', '0'+n, '\r', '\n')
	} else {
		buffer = append(buffer, '$', '0'+n/10, '0'+n%10, '\r', '\n')
	}
	return append(append(buffer, data...), '\r', '\n')
}

// shortScoreDigits formats a whole score from 1 to 99,999,999. The n digits are the low bytes of
// text, with the first digit lowest. For any other score n is 0.
func shortScoreDigits(score float64) (text uint64, n int) {
	if !(score >= 1 && score < 1e8) || score != math.Trunc(score) {
		return 0, 0
	}
	// Each step splits every lane of the word in two. A multiplication and a shift divide all lanes at once.
	whole := uint64(uint32(score))
	fours := whole/10000 | whole%10000<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	pairs := hundreds | (fours-100*hundreds)<<16
	tens := pairs * 103 >> 10 & 0x000f000f000f000f
	digits := tens | (pairs-10*tens)<<8
	zeros := bits.TrailingZeros64(digits) / 8
	return (digits | 0x3030303030303030) >> (8 * zeros), 8 - zeros
}

// appendDigits appends the result of shortScoreDigits and ends the line.
func appendDigits(buffer []byte, text uint64, n int) []byte {
	return append(binary.LittleEndian.AppendUint64(buffer, text)[:len(buffer)+n], '\r', '\n')
}
