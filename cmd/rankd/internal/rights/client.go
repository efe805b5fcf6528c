package rights

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// NewClient returns a client whose errors name the right that a refused command needs.
func NewClient(options *redis.Options) *redis.Client {
	options.DisableIdentity = true // CLIENT SETINFO would need a right, or else leave a refusal in ACL LOG.
	client := redis.NewClient(options)
	client.AddHook(explainer{})
	return client
}

// explainer is a hook of go-redis.
type explainer struct{}

func (explainer) DialHook(next redis.DialHook) redis.DialHook { return next }

func (explainer) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, command redis.Cmder) error { return explain(command, next(ctx, command)) }
}

// ProcessPipelineHook reports the first refusal as the pipeline's error, since it is the cause of an EXECABORT.
func (explainer) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, commands []redis.Cmder) error {
		err := next(ctx, commands)
		if err == nil {
			return nil
		}
		var first error
		for _, command := range commands {
			if !IsRefusal(command.Err()) {
				continue
			}
			command.SetErr(explain(command, command.Err()))
			if first == nil {
				first = command.Err()
			}
		}
		if first != nil {
			return first
		}
		return err
	}
}

// Pipeliner is a client or one of its connections.
type Pipeliner interface{ Pipeline() redis.Pipeliner }

// Require sends calls that change nothing, and returns the first refusal among the replies. A subcommand
// so learns of a missing right before it has done a part of its work. Other failures are left to that work.
func Require(ctx context.Context, client Pipeliner, calls ...[]string) error {
	pipeline := client.Pipeline()
	for _, call := range calls {
		args := make([]any, len(call))
		for i, word := range call {
			args[i] = word
		}
		pipeline.Do(ctx, args...)
	}
	if _, err := pipeline.Exec(ctx); IsRefusal(err) {
		return err
	}
	return nil
}
