package archive

// This file keeps an archive for each group of an installation.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/reconnect"
)

const (
	groupsFolder = "groups"
	// listPause is about how long a new group is without an archive.
	listPause = 250 * time.Millisecond
)

// These end one way of following, in favour of the other.
var (
	errSharded   = errors.New("the data is spread over groups")
	errUnsharded = errors.New("the data is not spread over groups")
)

// GroupDir names the archive of a group. The first group goes on in the root, so that enabling sharding leaves no gap.
func GroupDir(root string, group groups.Listed) string {
	if group.IsFirst {
		return root
	}
	return filepath.Join(root, groupsFolder, group.Name+"-"+group.ID)
}

// OtherDirs lists the archives of all groups but the first.
func OtherDirs(root string) (dirs []string, err error) {
	entries, err := os.ReadDir(filepath.Join(root, groupsFolder))
	for _, entry := range entries {
		if entry.IsDir() {
			dirs = append(dirs, filepath.Join(root, groupsFolder, entry.Name()))
		}
	}
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	return dirs, err
}

// Run returns nil when ctx ends.
func (f *Follower) Run(ctx context.Context) error {
	f.Meter.start()
	for {
		if err := f.followLog(ctx); !errors.Is(err, errSharded) {
			return err
		}
		if err := f.followGroups(ctx); !errors.Is(err, errUnsharded) {
			return err
		}
	}
}

// followGroups runs a Follower for each group, for as long as that group is listed.
func (f *Follower) followGroups(parent context.Context) error {
	var followers sync.WaitGroup
	defer followers.Wait()
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	running := map[string]context.CancelFunc{} // by folder
	var prunedAt time.Time
	err := reconnect.Run(ctx, f.Nodes, f.Log, func(client *redis.Client) (progressed bool, err error) {
		for ; ; time.Sleep(listPause) {
			listed, err := ListGroups(ctx, client)
			if errors.Is(err, errUnsharded) {
				stop(err)
			}
			if err != nil {
				return progressed, reconnect.Explain(client, err)
			}
			progressed = true
			var dirs []string
			for _, group := range listed {
				dir := GroupDir(f.Dir, group)
				if dirs = append(dirs, dir); running[dir] == nil {
					running[dir] = f.startGroup(ctx, &followers, group.Name, dir, stop)
				}
			}
			for dir, cancel := range running {
				if !slices.Contains(dirs, dir) {
					cancel()
					delete(running, dir)
				}
			}
			if time.Since(prunedAt) > min(f.Keep, time.Hour) {
				f.pruneRemoved(dirs)
				prunedAt = time.Now()
			}
		}
	})
	if err == nil && parent.Err() == nil {
		return context.Cause(ctx)
	}
	return err
}

func (f *Follower) startGroup(ctx context.Context, followers *sync.WaitGroup, name, dir string, fail func(error)) context.CancelFunc {
	one := &Follower{
		Dir: dir, Nodes: f.Nodes, BaseInterval: f.BaseInterval, Keep: f.Keep, WriteBase: f.WriteBase, Log: f.Log.With("group", name), group: name,
	}
	one.Meter.start()
	ctx, cancel := context.WithCancel(ctx)
	followers.Go(func() {
		defer f.Meter.include(&one.Meter)()
		if err := one.followLog(ctx); err != nil {
			fail(err)
		}
	})
	return cancel
}

// ListGroups asks a server for the groups that a backup must cover.
func ListGroups(ctx context.Context, client *redis.Client) (listed []groups.Listed, err error) {
	text, err := client.Do(ctx, "SNAPSHOT", "GROUPS").Text()
	if err != nil && strings.HasPrefix(err.Error(), groups.ErrNotEnabled.Error()) {
		return nil, errUnsharded
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal([]byte(text), &listed)
	for _, group := range listed {
		if !groups.IsName(group.Name) || !groups.IsName(group.ID) {
			return nil, fmt.Errorf("the group %q has a name or an ID that cannot name a folder", group.Name)
		}
	}
	return listed, err
}

// pruneRemoved removes the archives of the groups that have been gone for longer than a restore can go back.
func (f *Follower) pruneRemoved(inUse []string) {
	dirs, err := OtherDirs(f.Dir)
	for _, dir := range append(dirs, f.Dir) {
		if !slices.Contains(inUse, dir) {
			err = errors.Join(err, removeIfOlder(dir, time.Now().Add(-f.Keep), dir != f.Dir))
		}
	}
	if err != nil {
		f.Log.Error("cannot remove the archive of a removed group", "error", err)
	}
}

func removeIfOlder(dir string, cutoff time.Time, withFolder bool) error {
	c, err := readCatalog(dir)
	if err != nil {
		return err
	}
	for _, f := range c.files {
		if info, err := os.Stat(c.path(f)); err != nil || info.ModTime().After(cutoff) {
			return err
		}
	}
	for _, f := range c.files {
		err = errors.Join(err, os.Remove(c.path(f)))
	}
	if withFolder && err == nil {
		// The folder stays if someone has put other files there.
		_ = os.Remove(filepath.Join(dir, lockName))
		_ = os.Remove(dir)
	}
	return err
}
