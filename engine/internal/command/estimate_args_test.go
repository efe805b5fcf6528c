package command

import (
	"testing"

	"rankd/engine/internal/board"
)

func TestUnpackingNeedStartsWhereABoardUnpacks(t *testing.T) {
	var zadd Definition
	for length := range 300 {
		member := make([]byte, length)
		b := board.New(board.DefaultLayout())
		ref := b.Find(member)
		b.Set(&ref, 1)
		needBytes := zadd.UnpackingNeed([][]byte{[]byte("zadd"), []byte("key"), []byte("1"), member})
		if (needBytes == 0) != b.IsPacked() {
			t.Errorf("a member of %d bytes needs %d bytes for unpacking, but IsPacked is %t", length, needBytes, b.IsPacked())
		}
		b.Release()
	}
}
