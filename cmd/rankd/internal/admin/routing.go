package admin

import (
	"strings"

	"rankd/cmd/rankd/internal/acl"
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine"
	"rankd/engine/resp"
)

// routingTips tells a cluster client where to send a command, and how to merge the replies. A command that has
// neither keys nor tips may go to any node. That suits those that change all groups, such as LB.BAN and ACL SETUSER.
var routingTips = indexTips([]tipRow{
	{"multi_shard", "", "mget"},
	{"multi_shard", "agg_sum", "del exists touch unlink"},
	{"multi_shard", "all_succeeded", "mset msetex"},
	{"all_shards", "", "keys"},
	{"all_shards", "agg_sum", "dbsize"},
	{"all_shards", "agg_min", "wait"},
	{"all_shards", "agg_logical_and", "script|exists"},
	{"all_shards", "all_succeeded", "flushall flushdb function|flush ping"},
	{"all_shards", "one_succeeded", "script|kill"},
	{"all_shards", "special", "info randomkey"},
	{"all_nodes", "", "slowlog|get"},
	{"all_nodes", "agg_sum", "slowlog|len"},
	{"all_nodes", "all_succeeded", "client|setinfo client|setname config|resetstat config|set script|flush script|load slowlog|reset"},
	{"all_nodes", "special", "latency|histogram latency|latest"},
	{"special", "special", "scan"},
})

type tipRow struct{ request, response, names string }

func indexTips(rows []tipRow) map[string][]string {
	byName := map[string][]string{}
	for _, row := range rows {
		tips := []string{"request_policy:" + row.request}
		if row.response != "" {
			tips = append(tips, "response_policy:"+row.response)
		}
		for name := range strings.FieldsSeq(row.names) {
			byName[name] = tips
		}
	}
	return byName
}

func writeTips(out *resp.Writer, c *server.Command) {
	tips := routingTips[c.Name]
	out.Set(len(tips))
	for _, tip := range tips {
		out.Text(tip)
	}
}

// routedKeys returns the arguments by which a cluster client picks a node.
func routedKeys(c *server.Command) engine.Keys {
	switch {
	case !c.Has(server.NamesShardChannels):
		return c.Keys
	case c.RunsInEngine():
		return engine.Keys{First: 1, Last: 1, Step: 1}
	}
	return engine.Keys{First: 1, Last: -1, Step: 1}
}

// A keySpec is one of the key specifications of COMMAND INFO.
type keySpec struct {
	flags                 []string
	beginSearch, findKeys keySearch
}

// A keySearch is one step of a keySpec.
type keySearch struct {
	kind    string
	keyword string
	numbers []namedNumber
}

type namedNumber struct {
	name  string
	value int
}

func atIndex(index int) keySearch {
	return keySearch{kind: "index", numbers: []namedNumber{{"index", index}}}
}

// keyRange takes a last key that counts from the first, or from the end if it is negative.
func keyRange(last, step, limit int) keySearch {
	return keySearch{kind: "range", numbers: []namedNumber{{"lastkey", last}, {"keystep", step}, {"limit", limit}}}
}

func keySpecs(c *server.Command) (specs []keySpec) {
	keys := routedKeys(c)
	first, others := c.Rights.KeyAccess()
	add := func(access acl.Access, beginSearch, findKeys keySearch) {
		specs = append(specs, keySpec{keyFlags(c, access), beginSearch, findKeys})
	}
	addRange := func(access acl.Access, from, to int) {
		if to >= 0 {
			to -= from
		}
		add(access, atIndex(from), keyRange(to, keys.Step, 0))
	}
	switch {
	case keys.First == 0:
	case first == others || keys.Last == keys.First:
		addRange(first, keys.First, keys.Last)
	default:
		addRange(first, keys.First, keys.First)
		addRange(others, keys.First+keys.Step, keys.Last)
	}
	switch {
	case keys.CountAt > 0:
		step := 1 + reply.OneIf(keys.Paired) + 2*reply.OneIf(keys.Tripled)
		add(others, atIndex(keys.CountAt), keySearch{kind: "keynum", numbers: []namedNumber{{"keynumidx", 0}, {"firstkey", 1}, {"keystep", step}}})
	case keys.AfterStreams:
		// The shortest call ends with the keyword, a key and an ID. What comes before them might be a name.
		start := -c.Arity - 3
		add(others, keySearch{kind: "keyword", keyword: "STREAMS", numbers: []namedNumber{{"startfrom", start}}}, keyRange(-1, 1, 2))
	case keys.AfterStore:
		add(others, keySearch{kind: "unknown"}, keySearch{kind: "unknown"})
	}
	return specs
}

// keyFlags calls every change an update, whereas Redis also tells insertions, deletions and overwrites apart.
func keyFlags(c *server.Command, access acl.Access) (flags reply.Flags) {
	if c.Has(server.NamesShardChannels) {
		return reply.Flags{"not_key"}
	}
	flags.Add("RO", access&acl.Write == 0)
	flags.Add("RW", access&acl.Write != 0)
	flags.Add("access", access&acl.Read != 0)
	flags.Add("update", access&acl.Write != 0)
	return flags
}

func writeKeySpecs(out *resp.Writer, c *server.Command) {
	specs := keySpecs(c)
	out.Set(len(specs))
	for _, spec := range specs {
		out.Map(3)
		out.Text("flags")
		writeStatusSet(out, spec.flags)
		spec.beginSearch.write(out, "begin_search")
		spec.findKeys.write(out, "find_keys")
	}
}

func (s keySearch) write(out *resp.Writer, name string) {
	out.Text(name)
	out.Map(2)
	reply.Field(out, "type", s.kind)
	out.Text("spec")
	out.Map(reply.OneIf(s.keyword != "") + len(s.numbers))
	if s.keyword != "" {
		reply.Field(out, "keyword", s.keyword)
	}
	for _, n := range s.numbers {
		out.Text(n.name)
		out.Int(n.value)
	}
}
