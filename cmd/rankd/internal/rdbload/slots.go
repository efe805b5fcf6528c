package rdbload

import (
	"strings"

	"rankd/engine/slot"
)

// ReasonOnlyDatabase0 is why a key of another database is refused.
const ReasonOnlyDatabase0 = "a sharded installation has only database 0"

// BySlot divides writes into the transactions that a sharded installation takes. Each slot's writes keep their order.
// The keys of a write must share the slot of its Key, except that UNLINK is divided too.
func BySlot(writes []Write) map[int][]Write {
	bySlot := map[int][]Write{}
	for _, write := range writes {
		if len(write.Args) <= 2 || !strings.EqualFold(string(write.Args[0]), "unlink") {
			n := slot.Of(write.Key)
			bySlot[n] = append(bySlot[n], write)
			continue
		}
		for _, key := range write.Args[1:] {
			n, part := slot.Of(key), write
			part.Key, part.Args = key, Command("UNLINK", key)
			bySlot[n] = append(bySlot[n], part)
		}
	}
	return bySlot
}
