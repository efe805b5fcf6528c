package clustermode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rankd/cmd/rankd/internal/reply"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

// WriteSlots writes the reply to CLUSTER SLOTS. As in Redis, it leaves out the replicas that are down.
func (l *Layout) WriteSlots(out *resp.Writer) {
	type slotRange struct {
		first, last int
		nodes       []node
	}
	var ranges []slotRange
	for _, s := range l.shards {
		replicas := slices.DeleteFunc(slices.Clone(s.nodes[1:]), func(n node) bool { return !n.isUp })
		nodes := slices.Insert(replicas, 0, s.nodes[0])
		for first, last := range s.slots.Ranges() {
			ranges = append(ranges, slotRange{first, last, nodes})
		}
	}
	slices.SortFunc(ranges, func(a, b slotRange) int { return cmp.Compare(a.first, b.first) })
	out.Array(len(ranges))
	for _, r := range ranges {
		out.Array(2 + len(r.nodes))
		out.Int(r.first)
		out.Int(r.last)
		for _, n := range r.nodes {
			out.Array(4)
			out.Text(n.host)
			out.Int(n.port)
			out.Text(n.id)
			out.Map(0)
		}
	}
}

// WriteShards writes the reply to CLUSTER SHARDS.
func (l *Layout) WriteShards(out *resp.Writer, usesTLS bool) {
	portField := "port"
	if usesTLS {
		portField = "tls-port"
	}
	out.Array(len(l.shards))
	for _, s := range l.shards {
		var bounds []int
		for first, last := range s.slots.Ranges() {
			bounds = append(bounds, first, last)
		}
		out.Map(2)
		out.Text("slots")
		out.Array(len(bounds))
		for _, n := range bounds {
			out.Int(n)
		}
		out.Text("nodes")
		out.Array(len(s.nodes))
		for i, n := range s.nodes {
			out.Map(7)
			reply.Field(out, "id", n.id)
			out.Text(portField)
			out.Int(n.port)
			reply.Field(out, "ip", n.host)
			reply.Field(out, "endpoint", n.host)
			reply.Field(out, "role", []string{"replica", "master"}[reply.OneIf(i == 0)])
			out.Text("replication-offset")
			out.Int(0) // Groups do not tell each other how far their logs reach.
			reply.Field(out, "health", []string{"fail", "online"}[reply.OneIf(n.isUp)])
		}
	}
}

// Nodes is the reply to CLUSTER NODES.
func (l *Layout) Nodes() string {
	var text strings.Builder
	for i := range l.shards {
		for _, line := range l.describeNodes(&l.shards[i]) {
			text.WriteString(line + "\n")
		}
	}
	return text.String()
}

// Replicas is the reply to CLUSTER REPLICAS.
func (l *Layout) Replicas(masterID []byte) ([]string, error) {
	for i := range l.shards {
		switch at := l.shards[i].indexOf(string(masterID)); {
		case at == 0:
			return l.describeNodes(&l.shards[i])[1:], nil
		case at > 0:
			return nil, reply.Error("ERR The specified node is not a master")
		}
	}
	return nil, reply.Errorf("ERR Unknown node %s", reply.Truncate(masterID))
}

// describeNodes returns a shard's lines of CLUSTER NODES. The Raft port stands where Redis has that of its bus.
func (l *Layout) describeNodes(s *shard) (lines []string) {
	epoch := l.epoch(s.slots)
	for i, n := range s.nodes {
		var flags reply.Flags
		flags.Add("myself", n.id == l.selfID)
		flags.Add("master", i == 0)
		flags.Add("slave", i > 0)
		flags.Add("fail", !n.isUp)
		master, slots := s.nodes[0].id, ""
		if i == 0 {
			master, slots = "-", strings.ReplaceAll(s.slots.String(), ",", " ")
		}
		link := []string{"disconnected", "connected"}[reply.OneIf(n.isUp)]
		line := fmt.Sprintf("%s %s:%d@%d %s %s 0 0 %d %s %s", n.id, n.host, n.port, n.raftPort, strings.Join(flags, ","), master, epoch, link, slots)
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}

// Info is the reply to CLUSTER INFO. The state is ok while any slot can be reached, because ioredis refuses a
// cluster whose state is fail.
func (l *Layout) Info() string {
	var nodes, size, currentEpoch, ownEpoch int
	for _, s := range l.shards {
		epoch := l.epoch(s.slots)
		nodes, size, currentEpoch = nodes+len(s.nodes), size+reply.OneIf(s.slots.Len() > 0), max(currentEpoch, epoch)
		if s.indexOf(l.selfID) >= 0 {
			ownEpoch = epoch
		}
	}
	state := []string{"fail", "ok"}[reply.OneIf(l.unreachableSlots < slot.Count)]
	return fmt.Sprintf("cluster_state:%s\r\ncluster_slots_assigned:%d\r\ncluster_slots_ok:%d\r\ncluster_slots_pfail:0\r\ncluster_slots_fail:%d\r\n"+
		"cluster_known_nodes:%d\r\ncluster_size:%d\r\ncluster_current_epoch:%d\r\ncluster_my_epoch:%d\r\n",
		state, slot.Count, slot.Count-l.unreachableSlots, l.unreachableSlots, nodes, size, currentEpoch, ownEpoch)
}
