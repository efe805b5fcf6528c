package web

import (
	"slices"

	"github.com/tidwall/redcon"
)

// reply is a RESP2 value.
type reply struct{ redcon.RESP }

func (r reply) items() (items []reply) {
	r.ForEach(func(item redcon.RESP) bool {
		items = append(items, reply{item})
		return true
	})
	return items
}

// fields reads the reply as a map, and leaves out the values that are null or nested.
func (r reply) fields() map[string]string {
	fields := map[string]string{}
	for pair := range slices.Chunk(r.items(), 2) {
		if value := pair[1]; value.Type != redcon.Array && value.Data != nil {
			fields[pair[0].String()] = value.String()
		}
	}
	return fields
}

// field returns one value of a map, which is empty if the map lacks it.
func (r reply) field(name string) reply {
	for pair := range slices.Chunk(r.items(), 2) {
		if pair[0].String() == name {
			return pair[1]
		}
	}
	return reply{}
}
