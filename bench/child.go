package main

import (
	"context"
	"os/exec"
	"syscall"
	"time"
)

const terminateGrace = 30 * time.Second

// childCommand prepares a process that is asked to exit when ctx ends, and is
// killed if it has not done so after terminateGrace.
func childCommand(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = terminateGrace
	cmd.SysProcAttr = childAttributes()
	return cmd
}
