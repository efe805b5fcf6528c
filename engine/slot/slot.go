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
	for _, b := range key {
		sum = sum<<8 ^ remainders[byte(sum>>8)^b]
	}
	return int(sum % Count)
}

// Tag returns the bytes between a key's first "{" and the next "}", or nil if there are none.
func Tag(key []byte) []byte {
	_, rest, _ := bytes.Cut(key, []byte("{"))
	if end := bytes.IndexByte(rest, '}'); end > 0 {
		return rest[:end]
	}
	return nil
}

// remainders is the table of CRC-16/XMODEM, which Redis Cluster specifies.
var remainders = func() (table [256]uint16) {
	const polynomial = 0x1021
	for b := range table {
		sum := uint16(b) << 8
		for range 8 {
			sum = sum<<1 ^ sum>>15*polynomial
		}
		table[b] = sum
	}
	return table
}()
