package main

import (
	"context"
	"fmt"

	"rankd/engine/part"
)

// A routedIncrements fills each pipeline with the members of one master. That is the best case, because
// no pipeline is cut into pieces, and no master waits for another.
type routedIncrements struct {
	*contender
	master, pipeline int
	place            func(member []byte) (master int, key string)
}

func (c *contender) routedCallers(l partsLoad, place func(member []byte) (master int, key string)) (callers []*caller) {
	for i := range l.connections {
		master := i % masterCount
		callers = append(callers, &caller{dialogue: routedIncrements{c, master, l.pipeline, place}, ports: c.ports[master : master+1]})
	}
	return callers
}

func (d routedIncrements) begin(links []*link) {
	for added := 0; added < d.pipeline; {
		id := d.drawPlayer()
		if master, key := d.place(d.drawnName); master == d.master {
			links[0].command("ZINCRBY", key, 2).number(d.drawIncrement(id)).bytes(d.drawnName)
			added++
		}
	}
}

func (routedIncrements) resume([]*link) error { return nil }

// findParts asks rankd where the board's parts are, as a client that routes its own writes would.
func (c *contender) findParts(ctx context.Context) error {
	rows, err := c.call(ctx, "LB.INFO", boardKey, "PARTS").Slice()
	if err != nil {
		return err
	}
	for _, row := range rows {
		var n, members, sizeBytes int
		if _, err := fmt.Sscanf(fmt.Sprint(row), "[%d %d %d]", &n, &members, &sizeBytes); err != nil {
			return fmt.Errorf("LB.INFO PARTS gave %v: %w", row, err)
		}
		c.partMasters = append(c.partMasters, firstMasterOfSlot(n))
	}
	return nil
}

func (c *contender) placeInParts(member []byte) (master int, key string) {
	return c.partMasters[part.Of(member, len(c.partMasters))], boardKey
}
