package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"rankd/engine"
)

const sourceTimeout = 10 * time.Second

// source asks questions on an ordinary connection, since the link carries no replies.
type source struct {
	client *redis.Client
	// keys has the positions of the keys in the commands that rankd lacks, or nil for a command in which they vary.
	keys map[string]*engine.Keys
}

func newSource(options redis.Options) *source {
	options.Protocol, options.DialerRetries, options.ReadTimeout, options.ContextTimeoutEnabled = 2, 1, sourceTimeout, true
	return &source{redis.NewClient(&options), map[string]*engine.Keys{}}
}

func explain(command string, err error) error {
	if _, isReply := errors.AsType[redis.Error](err); isReply {
		return refusal(command, err.Error())
	} else if err != nil {
		return linkError{err}
	}
	return nil
}

// check refuses a server whose stream would not hold all of its data.
func (s *source) check(ctx context.Context) error {
	info := s.client.InfoMap(ctx)
	switch {
	case info.Item("Server", "rankd_version") != "":
		return errors.New("--follow needs Redis or Valkey as the source, and this is rankd")
	case info.Item("Cluster", "cluster_enabled") == "1":
		return errors.New("the source is a node of a Redis Cluster, which --follow cannot follow; stop the writers and import without --follow")
	}
	return explain("INFO", info.Err())
}

// offset returns how far the source has written its stream.
func (s *source) offset(ctx context.Context) (int64, error) {
	info := s.client.InfoMap(ctx, "replication")
	if info.Err() != nil {
		return 0, explain("INFO", info.Err())
	}
	if info.Item("Replication", "master_link_status") == "down" {
		return 0, linkError{errors.New("it is a replica that has lost its master, so it may lack writes")}
	}
	return strconv.ParseInt(info.Item("Replication", "master_repl_offset"), 10, 64)
}

// keysOf returns the keys of a command that rankd lacks.
func (s *source) keysOf(name string, args [][]byte) (keys [][]byte, err error) {
	ctx := context.Background()
	positions, isKnown := s.keys[name]
	if !isKnown {
		all, err := s.client.Command(ctx).Result()
		if err != nil {
			return nil, explain("COMMAND", err)
		}
		if c := all[name]; c != nil && c.FirstKeyPos > 0 && !slices.Contains(c.Flags, "movablekeys") {
			positions = &engine.Keys{First: int(c.FirstKeyPos), Last: int(c.LastKeyPos), Step: int(c.StepCount)}
		}
		s.keys[name] = positions
	}
	if positions != nil && max(positions.First, positions.Last) < len(args) {
		keys, _ = (&engine.Spec{Keys: *positions}).KeysOf(args)
		return keys, nil
	}
	request := []any{"COMMAND", "GETKEYS"}
	for _, arg := range args {
		request = append(request, arg)
	}
	names, err := s.client.Do(ctx, request...).StringSlice()
	if _, isReply := errors.AsType[redis.Error](err); isReply {
		return nil, fmt.Errorf("rankd lacks the command %s, and the source names no keys for it: %w", args[0], err)
	}
	for _, name := range names {
		keys = append(keys, []byte(name))
	}
	return keys, explain("COMMAND", err)
}
