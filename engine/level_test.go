package engine

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func expectPrefix(t *testing.T, got reply, want string) {
	t.Helper()
	if !strings.HasPrefix(got.String(), want) {
		t.Errorf("got %.200s, want %s...", got, want)
	}
}

func TestANewCommandStaysOutOfTheLogUntilTheLevelRises(t *testing.T) {
	c := newClient(t, tinyLayout())
	const refusal = "'clock|rewind' needs feature level 2, and the data is at level 1"
	expectPrefix(t, c.run("CLOCK|REWIND -"), "-ERR "+refusal)
	expectPrefix(t, c.exec(parseLines("SET k 1; CLOCK|REWIND -")...), "-EXECABORT Transaction discarded because of: ERR "+refusal)
	for _, entry := range c.log {
		if entry[0] != FirstLevel || bytes.Contains(entry, []byte("clock|rewind")) {
			t.Errorf("the log holds %q", entry)
		}
	}
	c.expect("EXISTS k", "0")
	c.upgrade()
	c.expect("CLOCK|REWIND -", "0")
}

func TestANewOptionStaysOutOfTheLogUntilTheLevelRises(t *testing.T) {
	c := newClient(t, tinyLayout())
	send := func(line string) reply {
		request := c.request(parseLine(line))
		set := *request.Calls[0].Command
		set.definition = new(set.definition.WithOptionSince(2, "get", 3))
		request.Calls[0].Command = &set
		return c.send(request)[0]
	}
	expectPrefix(t, send("SET get get"), "+OK")
	expectPrefix(t, send("SET get new GET"), "-ERR the option 'get' of 'set' needs feature level 2")
	if entry := c.log[len(c.log)-1]; bytes.Contains(entry, []byte("new")) {
		t.Errorf("the log holds %q", entry)
	}
	c.upgrade()
	expectPrefix(t, send("SET get new GET"), `"get"`)
}

// A leader of an older version logs an option that it does not know, and answers with an error.
func TestAnEntryReplaysWithTheMeaningOfItsOwnLevel(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.time = 5000
	c.upgrade()
	c.replay(c.entry("CLOCK|REWIND -"))
	if c.engine.Time() != 5000 || c.engine.Level() != NewestLevel {
		t.Errorf("the time is %d at level %d", c.engine.Time(), c.engine.Level())
	}
}

func TestASnapshotHasTheFormatOfItsLevel(t *testing.T) {
	c, other := newClient(t, tinyLayout()), newClient(t, tinyLayout())
	for _, level := range []int{FirstLevel, NewestLevel} {
		data := c.save(100)
		other.restore(data)
		const frameHeaderBytes = 12
		if int(data[frameHeaderBytes]) != level || other.engine.Level() != level {
			t.Errorf("level %d gave format %d, which restores to level %d", level, data[frameHeaderBytes], other.engine.Level())
		}
		c.upgrade()
	}
}

func (c *client) split(value string) (batch *Batch, parts [][]byte) {
	batch = c.prepare(&Batch{Requests: []*Request{c.request(argv{"SET", "k", value})}})
	leading, last := batch.Parts()
	if leading != nil {
		parts = slices.Collect(leading)
	}
	return batch, append(parts, last)
}

func TestALargeEntryComesInPartsAndSurvivesASnapshotBetweenThem(t *testing.T) {
	c, value := newClient(t, tinyLayout()), strings.Repeat("0123456789", 350_000)
	if _, parts := c.split(value); len(parts) != 1 {
		t.Fatalf("level 1 gave %d parts", len(parts))
	}
	c.upgrade()
	batch, parts := c.split(value)
	if len(parts) != 4 {
		t.Fatalf("got %d parts", len(parts))
	}
	if EntryTime(parts[0]) != batch.Time || EntryTime(batch.Entry()) != batch.Time || EntryTime(parts[1]) != 0 {
		t.Errorf("the first parts have the times %d and %d, and the batch has %d", EntryTime(parts[0]), EntryTime(parts[1]), batch.Time)
	}
	for i, part := range parts[:3] {
		c.replay(part)
		c.expect("EXISTS k", "0")
		follower := newClient(t, tinyLayout())
		follower.restore(c.save(100))
		follower.replay(parts[i+1:]...)
		if follower.run("GET k").text != value || follower.engine.Entries() != 2 {
			t.Errorf("a snapshot after part %d lost the value", i)
		}
	}
	if !c.engine.Apply(batch) || c.run("GET k").text != value {
		t.Error("the leader lost the value")
	}
}

func TestPartsOfALostEntryHaveNoEffect(t *testing.T) {
	c := newClient(t, tinyLayout())
	c.upgrade()
	batch, ours := c.split(strings.Repeat("a", 2_500_000))
	_, theirs := c.split(strings.Repeat("b", 2_500_000))
	for _, log := range [][][]byte{{ours[0], c.entry("DEL other"), ours[1]}, {ours[1]}, {ours[0]}, {theirs[0], ours[1]}, theirs[:2]} {
		c.replay(log...)
		if c.engine.Apply(batch) {
			t.Error("the leader applied the entry")
		}
		c.replay(append(slices.Clone(log), ours[2])...)
		c.expect("EXISTS k", "0")
	}
}

func TestNoCommandNeedsALevelAboveTheNewest(t *testing.T) {
	for _, c := range Commands() {
		if level := c.definition.HighestLevel(); level > NewestLevel {
			t.Errorf("%s needs level %d, so it can never run; raise NewestLevel", c.Name, level)
		}
	}
}
