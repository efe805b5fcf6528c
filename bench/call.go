package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

func (s *server) call(ctx context.Context, command ...string) *redis.Cmd {
	args := make([]any, len(command))
	for i, arg := range command {
		args[i] = arg
	}
	return s.client.Do(ctx, args...)
}

// expectField sends a command whose reply is a map, and checks one field of it.
func (s *server) expectField(ctx context.Context, field, want string, command ...string) error {
	reply, err := s.call(ctx, command...).Slice()
	for i := 0; i+1 < len(reply); i += 2 {
		if reply[i] == field && fmt.Sprint(reply[i+1]) == want {
			return nil
		}
	}
	return cmp.Or(err, fmt.Errorf("%v gave %v, want %s %s", command, reply, field, want))
}

func (s *server) expectMembers(ctx context.Context, key string, want int) error {
	size, err := s.client.ZCard(ctx, key).Result()
	if err == nil && size != int64(want) {
		return fmt.Errorf("ZCARD of %s is %d, want %d", key, size, want)
	}
	return err
}

// datasetBytes returns the server's own count of the size of its data.
func (s *server) datasetBytes(ctx context.Context) (int, error) {
	size, err := strconv.Atoi(s.info(ctx, "memory", "used_memory_dataset"))
	if err != nil {
		return 0, fmt.Errorf("read used_memory_dataset: %w", err)
	}
	return size, nil
}
