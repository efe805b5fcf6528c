package names

import "encoding/binary"

const (
	maxDigits = 19 // Any decimal number of this many digits fits in 64 bits.
	ones      = 0x0101010101010101
)

// splitNumber splits a name into a prefix and the decimal number at its end. digits is 0 if the name
// does not end in a digit.
func splitNumber(name []byte) (prefix []byte, digits int, number uint64) {
	end, start := len(name), max(len(name)-maxDigits, 0)
	for ; end-8 >= start; end -= 8 {
		value, ok := parseEightDigits(binary.LittleEndian.Uint64(name[end-8:]))
		if !ok {
			break
		}
		number += value * powersOfTen[len(name)-end]
	}
	for ; end > start && isDigit(name[end-1]); end-- {
		number += uint64(name[end-1]-'0') * powersOfTen[len(name)-end]
	}
	return name[:end], len(name) - end, number
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// parseEightDigits parses eight decimal digits from one word, whose lowest byte is the first digit.
// It reports whether all eight bytes are digits.
func parseEightDigits(text uint64) (value uint64, ok bool) {
	digits := text ^ '0'*ones
	ok = (digits|(digits+6*ones))&(0xf0*ones) == 0
	pairs := (digits*10 + digits>>8) & 0x00ff00ff00ff00ff
	fours := (pairs*100 + pairs>>16) & 0x0000ffff0000ffff
	return (fours*10000 + fours>>32) & 0xffffffff, ok
}

// formatEightDigits is the inverse of parseEightDigits. The multiplications and shifts divide every
// part of the word at once, first by 100 and then by 10.
func formatEightDigits(value uint64) (text uint64) {
	fours := value/10000 | value%10000<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f
	pairs := (fours-hundreds*100)<<16 | hundreds
	tens := pairs * 103 >> 10 & 0x000f000f000f000f
	return (pairs-tens*10)<<8 | tens | '0'*ones
}

// putDecimal fills text with a number, which it pads with zeros on the left.
func putDecimal(text []byte, number uint64) {
	end := len(text)
	if end < 8 {
		word := formatEightDigits(number) >> (8 * (8 - end))
		for i := range text {
			text[i], word = byte(word), word>>8
		}
		return
	}
	// The leading digits go first, because the word that holds them overlaps the next one.
	if odd := end % 8; odd > 0 {
		leading := number / 1e8
		if end > 16 {
			leading /= 1e8
		}
		binary.LittleEndian.PutUint64(text, formatEightDigits(leading)>>(8*(8-odd)))
	}
	for ; end >= 8; end, number = end-8, number/1e8 {
		binary.LittleEndian.PutUint64(text[end-8:], formatEightDigits(number%1e8))
	}
}

// appendDecimalCode appends a number in 4 bytes if it fits, and otherwise in 8.
func appendDecimalCode(code []byte, number uint64) []byte {
	if number>>32 == 0 {
		return binary.LittleEndian.AppendUint32(code, uint32(number))
	}
	return binary.LittleEndian.AppendUint64(code, number)
}

func decimalOf(code []byte) uint64 {
	if len(code) == 4 {
		return uint64(binary.LittleEndian.Uint32(code))
	}
	return binary.LittleEndian.Uint64(code)
}

var powersOfTen = func() (powers [maxDigits + 1]uint64) {
	powers[0] = 1
	for i := range maxDigits {
		powers[i+1] = 10 * powers[i]
	}
	return powers
}()
