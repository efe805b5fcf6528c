package names

import "encoding/binary"

// Hex digits are handled in groups of eight, which take one machine word as text and 4 bytes as code.
// If the digits do not divide into groups, the last group overlaps the one before it. A code keeps the
// digits in order, so two codes of one format compare as their texts do.
const (
	groupDigits  = 8
	groupBytes   = 4
	maxHexDigits = 64
	uuidLen      = 36
)

// letterCase is the distance from the character after '9' to the letter that stands for ten.
type letterCase uint8

const (
	lowerCase letterCase = 'a' - '9' - 1
	upperCase letterCase = 'A' - '9' - 1
)

func (c letterCase) isHexDigit(b byte) bool { return isDigit(b) || b-('9'+1+byte(c)) < 6 }

// formatGroup returns the text of a group. The lowest byte of the word is the first digit.
func (c letterCase) formatGroup(code uint32) (text uint64) {
	fours := (uint64(code) | uint64(code)<<16) & 0x0000ffff0000ffff
	pairs := (fours | fours<<8) & 0x00ff00ff00ff00ff
	digits := (pairs>>4 | pairs<<8) & (0x0f * ones)
	return digits + '0'*ones + (digits+6*ones)>>4&ones*uint64(c)
}

// parseGroup is the inverse of formatGroup. Text that is not hex gives a code that formats differently.
func parseGroup(text uint64) (code uint32) {
	digits := (text&(0x0f*ones) + text>>6&ones*9) & (0x0f * ones)
	pairs := (digits<<4 | digits>>8) & 0x00ff00ff00ff00ff
	fours := (pairs | pairs>>8) & 0x0000ffff0000ffff
	return uint32(fours | fours>>16)
}

// countTrailingDigits counts the hex digits at the end of a name.
func (c letterCase) countTrailingDigits(name []byte) int {
	end := len(name)
	for ; end >= groupDigits; end -= groupDigits {
		text := binary.LittleEndian.Uint64(name[end-groupDigits:])
		if c.formatGroup(parseGroup(text)) != text {
			break
		}
	}
	for end > 0 && c.isHexDigit(name[end-1]) {
		end--
	}
	return len(name) - end
}

func appendHexCode(code, text []byte) []byte {
	for at := 0; at < len(text); at += groupDigits {
		code = binary.LittleEndian.AppendUint32(code, parseGroup(binary.LittleEndian.Uint64(text[min(at, len(text)-groupDigits):])))
	}
	return code
}

func (c letterCase) putHex(text, code []byte) {
	for at := 0; len(code) >= groupBytes; at, code = at+groupDigits, code[groupBytes:] {
		binary.LittleEndian.PutUint64(text[min(at, len(text)-groupDigits):], c.formatGroup(binary.LittleEndian.Uint32(code)))
	}
}

func (c letterCase) equalsHex(text, code []byte) bool {
	var difference uint64
	for at := 0; len(code) >= groupBytes; at, code = at+groupDigits, code[groupBytes:] {
		difference |= binary.LittleEndian.Uint64(text[min(at, len(text)-groupDigits):]) ^ c.formatGroup(binary.LittleEndian.Uint32(code))
	}
	return difference == 0
}

// uuidText is a UUID as 8, 4, 4, 4 and 12 hex digits, with dashes between them.
type uuidText [uuidLen]byte

func (u *uuidText) hasDashes() bool {
	return u[8] == '-' && u[13] == '-' && u[18] == '-' && u[23] == '-'
}

func (u *uuidText) groups() (a, b, c, d uint64) {
	le := binary.LittleEndian
	return le.Uint64(u[0:]), uint64(le.Uint32(u[9:])) | uint64(le.Uint32(u[14:]))<<32,
		uint64(le.Uint32(u[19:])) | uint64(le.Uint32(u[24:]))<<32, le.Uint64(u[28:])
}

func (u *uuidText) appendCode(code []byte) []byte {
	a, b, c, d := u.groups()
	code = binary.LittleEndian.AppendUint64(code, uint64(parseGroup(a))|uint64(parseGroup(b))<<32)
	return binary.LittleEndian.AppendUint64(code, uint64(parseGroup(c))|uint64(parseGroup(d))<<32)
}

func (u *uuidText) put(code []byte, letters letterCase) {
	le, whole := binary.LittleEndian, (*[4 * groupBytes]byte)(code)
	b, c := letters.formatGroup(le.Uint32(whole[4:])), letters.formatGroup(le.Uint32(whole[8:]))
	le.PutUint64(u[0:], letters.formatGroup(le.Uint32(whole[0:])))
	le.PutUint32(u[9:], uint32(b))
	le.PutUint32(u[14:], uint32(b>>32))
	le.PutUint32(u[19:], uint32(c))
	le.PutUint32(u[24:], uint32(c>>32))
	le.PutUint64(u[28:], letters.formatGroup(le.Uint32(whole[12:])))
	u[8], u[13], u[18], u[23] = '-', '-', '-', '-'
}

func (u *uuidText) equals(code []byte, letters letterCase) bool {
	le, whole := binary.LittleEndian, (*[4 * groupBytes]byte)(code)
	a, b, c, d := u.groups()
	difference := (a ^ letters.formatGroup(le.Uint32(whole[0:]))) | (b ^ letters.formatGroup(le.Uint32(whole[4:]))) |
		(c ^ letters.formatGroup(le.Uint32(whole[8:]))) | (d ^ letters.formatGroup(le.Uint32(whole[12:])))
	return difference == 0 && u.hasDashes()
}
