// Package slot maps keys to the hash slots of Redis Cluster, which are the units that groups own.
package slot

import "bytes"

// Count is the number of slots. They are numbered from 0.
const Count = 16384

// Of returns the slot of a key. A key with a hash tag has the slot of that tag.
func Of(key []byte) int {
	if tag := Tag(key); tag != nil {
		key = tag
	}
	var sum uint16
	// The four lookups of a step do not wait for each other, as those of single bytes do.
	for ; len(key) >= 4; key = key[4:] {
		sum = remainders[3][byte(sum>>8)^key[0]] ^ remainders[2][byte(sum)^key[1]] ^ remainders[1][key[2]] ^ remainders[0][key[3]]
	}
	for _, b := range key {
		sum = sum<<8 ^ remainders[0][byte(sum>>8)^b]
	}
	return int(sum % Count)
}

// Tag returns the bytes between a key's first "{" and the next "}", or nil if there are none.
func Tag(key []byte) []byte {
	start := bytes.IndexByte(key, '{')
	if start < 0 {
		return nil
	}
	rest := key[start+1:]
	if end := bytes.IndexByte(rest, '}'); end > 0 {
		return rest[:end]
	}
	return nil
}

// remainders[n][b] is the CRC-16/XMODEM, which Redis Cluster specifies, of the byte b followed by n zero bytes.
var remainders = func() (tables [4][256]uint16) {
	const polynomial = 0x1021
	for b := range 256 {
		sum := uint16(b) << 8
		for n := range tables {
			for range 8 {
				sum = sum<<1 ^ sum>>15*polynomial
			}
			tables[n][b] = sum
		}
	}
	return tables
}()
