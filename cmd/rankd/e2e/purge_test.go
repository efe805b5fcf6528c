package e2e

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// uniqueName cannot be compressed, and does not end in an ID that rankd would store as a number.
func uniqueName() string { return rand.Text() + "-x" }

// filesWith returns the files under dir that hold a name. It searches again if a running server
// renames or removes a file meanwhile.
func filesWith(t *testing.T, dir, name string) (paths []string) {
	t.Helper()
	// A block boundary of Pebble's log can split at most one of the two halves.
	start, end := []byte(name[:len(name)/2]), []byte(name[len(name)/2:])
	eventually(t, "the folder has been searched", func() bool {
		paths = nil
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			if bytes.Contains(content, start) || bytes.Contains(content, end) {
				paths = append(paths, path)
			}
			return err
		})
		if !errors.Is(err, fs.ErrNotExist) {
			must(t, err)
		}
		return err == nil
	})
	return paths
}

func expectOnDisk(t *testing.T, dir, name string) {
	t.Helper()
	eventually(t, "a file holds "+name, func() bool { return filesWith(t, dir, name) != nil })
}

func expectPurged(t *testing.T, dir, name string) {
	t.Helper()
	if paths := filesWith(t, dir, name); paths != nil {
		t.Fatalf("%s is still in %q", name, paths)
	}
}

// keepWriting sends writes, one at a time, until stop is called. It ignores their replies.
func keepWriting(p *process) (stop func()) {
	var stopped atomic.Bool
	var writing sync.WaitGroup
	c, deadline := p.connect(), time.Now().Add(waitTimeout)
	writing.Go(func() {
		for !stopped.Load() && time.Now().Before(deadline) {
			_, errWrite := c.Write([]byte("INCR load\r\n"))
			if _, errRead := readReply(c.reader); errWrite != nil || errRead != nil {
				return
			}
		}
	})
	return func() {
		stopped.Store(true)
		writing.Wait()
	}
}

func TestSavePurgesDeletedDataFromOneNode(t *testing.T) {
	t.Parallel()
	dir, kept := t.TempDir(), uniqueName()
	p := start(t, dir)
	c := p.connect()
	c.expect("ZADD board 1 "+kept, ":1")
	addAndRemove := func(between func()) string {
		name := uniqueName()
		c.expect("ZADD board 2 "+name, ":1")
		between()
		c.expect("ZREM board "+name, ":1")
		expectOnDisk(t, dir, name)
		return name
	}

	stop := keepWriting(p)
	for _, between := range []func(){
		func() {},
		func() { c.expect("SAVE", "+OK") }, // The name is in an older snapshot.
		func() { // The name is in a table, and in a log file that Pebble reuses.
			for range 10 {
				c.setLarge("filler", 512<<10)
			}
		},
	} {
		name := addAndRemove(between)
		c.expect("SAVE", "+OK")
		expectPurged(t, dir, name)
	}
	stop()

	name := addAndRemove(func() {})
	p.kill()
	p = start(t, dir)
	c = p.connect()
	c.expect("BGSAVE", "+Background saving started")
	eventually(t, "the save ends", func() bool { return c.info("rdb_bgsave_in_progress") == "0" })
	expectPurged(t, dir, name)
	expectOnDisk(t, dir, kept)
	p.kill()
	start(t, dir).connect().expect("ZRANGE board 0 -1", "["+kept+"]")
}

func TestSavePurgesDeletedDataFromEachNodeOfACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, slowElections...)
	leader, followers := c.roles()
	c.awaitRoles(3, 0)
	addAndRemove := func(beforeRemoval func()) string {
		name := uniqueName()
		leader.expectEventually("SET "+name+" 1", "+OK")
		for _, n := range c.nodes {
			expectOnDisk(t, n.dir, name)
		}
		beforeRemoval()
		eventually(t, "the key is deleted", func() bool { return leader.ask("DEL " + name)[0] == ':' })
		return name
	}
	purge := func(name string, nodes ...*node) {
		for _, n := range nodes {
			n.expectEventually("SAVE", "+OK")
			expectPurged(t, n.dir, name)
		}
	}
	hasInstalled := func(n *node) bool { return strings.Contains(n.output(), "loading a snapshot from the leader") }

	// One follower is always some entries behind, and must get them from the log.
	near, far := followers[0], followers[1]
	c.slow(leader.name, far.name, 60*time.Millisecond, 100<<20)
	stop := keepWriting(leader.process)
	purge(addAndRemove(func() {}), leader, near, far)
	stop()
	c.heal()
	expectEqualData(c.nodes)
	if slices.ContainsFunc(c.nodes, hasInstalled) {
		t.Error("a healthy follower was sent a snapshot")
	}

	name := addAndRemove(far.kill)
	purge(name, leader, near)
	far.start()
	purge(name, far)
	if !hasInstalled(far) {
		t.Error("the follower that was down did not need a snapshot")
	}
}

func TestABackupHoldsNoErasedPlayer(t *testing.T) {
	t.Parallel()
	p, name, dir := start(t, t.TempDir()), uniqueName(), t.TempDir()
	c := p.connect()
	c.run(`LB.FEED ON; EVAL "for i = 1, 20000 do redis.call('zadd', 'b' .. i, 1, 'stays', 2, ARGV[1]) end" 0 ` + name + "; LB.ERASE " + name)
	p.tool("", "backup", filepath.Join(dir, "backup"))
	expectOnDisk(t, dir, "stays")
	expectPurged(t, dir, name)
}
