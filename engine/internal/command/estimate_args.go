package command

import (
	"slices"

	"rankd/engine/internal/board"
	"rankd/engine/resp"
)

// decodedArgBytes is the memory of an argument apart from its bytes.
var decodedArgBytes = resp.ArgsBytes([][]byte{nil})

// ArgumentsNeed bounds the memory that a call needs in proportion to its arguments. Replay
// has to decode the arguments, and a command that grows the data may store them.
func (d *Definition) ArgumentsNeed(args [][]byte) (needBytes int) {
	const (
		decodedCallBytes            = 96
		storedArgBytes, newKeyBytes = 24, 160
	)
	needBytes = decodedCallBytes + len(args)*decodedArgBytes
	if d.Flags&Grows == 0 {
		return needBytes
	}
	keys := 1
	if d.Keys.Step == 2 || d.Keys.Paired {
		keys = len(args) / 2
	} else if d.Keys.Tripled {
		keys = len(args) / 3
	}
	for _, arg := range args[1:] {
		needBytes += storedArgBytes + len(arg) + len(arg)/8
	}
	return needBytes + keys*newKeyBytes + d.UnpackingNeed(args)
}

// UnpackingNeed is the extra memory for an argument that is too long for a packed value.
// Such an argument turns even a tiny value into its large form.
func (d *Definition) UnpackingNeed(args [][]byte) int {
	const unpackedBytes = 3 << 10
	isTooLong := func(arg []byte) bool { return len(arg) > board.MaxPackedMemberBytes }
	if d.Flags&StoresString == 0 && slices.ContainsFunc(args[min(2, len(args)):], isTooLong) {
		return unpackedBytes
	}
	return 0
}
