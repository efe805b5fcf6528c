package engine_test

import (
	"bytes"
	"fmt"
	"log"
	"slices"

	"rankd/engine"
	"rankd/engine/resp"
)

func newRequest(line string) *engine.Request {
	args, commands := bytes.Fields([]byte(line)), engine.Commands()
	i := slices.IndexFunc(commands, func(c *engine.Command) bool { return resp.Is(args[0], c.Name) })
	return &engine.Request{Calls: []engine.Call{{Command: commands[i], Args: args}}, Out: &resp.Writer{LimitBytes: 1 << 20}}
}

// A write becomes a log entry. The leader applies it, and any other engine reaches the same data by replaying it.
func Example() {
	leader, follower := engine.New(), engine.New()
	defer leader.Close()
	defer follower.Close()

	const now = 1_800_000_000_000 // Unix milliseconds
	write := newRequest("ZADD ladder 1200 ada 1350 grace")
	batch := &engine.Batch{Requests: []*engine.Request{write}, Time: now}
	leader.Prepare(batch, func() {})
	entry := batch.Entry() // A server makes this durable before it applies the batch.
	leader.Apply(batch)
	fmt.Printf("%q\n", write.Out.Buffer)

	if err := follower.Replay(entry); err != nil {
		log.Fatal(err)
	}
	read := newRequest("ZREVRANK ladder ada")
	follower.Read(read, now)
	fmt.Printf("%q\n", read.Out.Buffer)
	// Output:
	// ":2\r\n"
	// ":1\r\n"
}
