package engine

import (
	"time"

	"rankd/engine/internal/command"
	"rankd/engine/internal/users"
)

// commandRuntime implements command.Runtime for an executor.
type commandRuntime struct{ x *executor }

func (r commandRuntime) IsNested() bool { return r.x.depth > 1 || r.x.dryRun != nil }

func (r commandRuntime) HasMemoryLimit() bool { return r.x.engine.hasMemoryLimit() }

func (r commandRuntime) ReserveScratch(sizeBytes int) error {
	return r.x.scratch.growForRead(sizeBytes)
}

func (r commandRuntime) Watch(names [][]byte) error {
	return r.x.request.Watches.addNow(&r.x.ctx, names)
}

func (r commandRuntime) Definition(name string) *command.Definition {
	return commandByName[name].definition
}

func (r commandRuntime) RunScript(call command.ScriptCall) error { return r.x.scripts.run(call) }

func (r commandRuntime) UsersChanged() {
	current, _ := decodeUsers(users.Encoded(r.x.ctx.Space)) // The handler has just encoded them.
	r.x.engine.publishUsers(current)
}

func (r commandRuntime) WallClock() time.Time { return r.x.engine.host.Now() }

// Publish only counts the receivers during a dry run. The message is sent when the dry run's effects apply.
func (r commandRuntime) Publish(channel, message []byte) (receivers int) {
	if r.x.dryRun != nil {
		return r.x.engine.host.Audience(channel)
	}
	r.x.relay(false, channel, message)
	return r.x.engine.host.Publish(channel, message)
}

func (r commandRuntime) PublishToShard(channel, message []byte) (receivers int) {
	if r.x.dryRun != nil {
		return r.x.engine.shards.ShardAudience(channel)
	}
	r.x.relay(true, channel, message)
	return r.x.engine.shards.PublishToShard(channel, message)
}
