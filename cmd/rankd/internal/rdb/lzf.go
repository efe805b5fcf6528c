package rdb

// maxExpansion is what LZF reaches when each back reference of 3 bytes copies 264.
const maxExpansion = 88

// decompress expands LZF data, and reports whether it is well formed and has the expected size.
func decompress(compressed []byte, sizeBytes uint64) (data []byte, ok bool) {
	if sizeBytes > min(maxStringBytes, maxExpansion*uint64(len(compressed))) {
		return nil, false
	}
	data = make([]byte, 0, sizeBytes)
	for c := (cursor{rest: compressed}); len(c.rest) > 0; {
		control := int(c.byte())
		if n := control >> 5; n == 0 {
			data = append(data, c.take(control+1)...)
		} else {
			if n == 7 {
				n += int(c.byte())
			}
			from := len(data) - (control&0x1F)<<8 - int(c.byte()) - 1
			if from < 0 {
				return nil, false
			}
			for i := range n + 2 { // The copy may overlap its own output.
				data = append(data, data[from+i])
			}
		}
		if c.failed || uint64(len(data)) > sizeBytes {
			return nil, false
		}
	}
	return data, uint64(len(data)) == sizeBytes
}
