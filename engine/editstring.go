package engine

import "rankd/engine/internal/keyspace"

const maxStringBytes = 512 << 20

func appendString(x *execution, key keyspace.Key, args [][]byte) error {
	return x.writeText(&key, len(key.Text()), args[0])
}

func setrange(x *execution, args [][]byte) error {
	offset, err := parseInt(args[2])
	if err != nil {
		return err
	}
	if offset < 0 {
		return replyError("ERR offset is out of range")
	}
	key, err := x.findKind(args[1], keyspace.String)
	if err != nil || len(args[3]) == 0 {
		x.out.Int(len(key.Text()))
		return err
	}
	return x.writeText(&key, offset, args[3])
}

func (x *execution) writeText(key *keyspace.Key, offset int, data []byte) error {
	if offset > maxStringBytes-len(data) {
		return replyError("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
	}
	key.WriteText(offset, data)
	x.out.Int(len(key.Text()))
	return nil
}
