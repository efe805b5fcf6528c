package main

import (
	"log/slog"

	"rankd/cmd/rankd/internal/memory"
)

// warnOfCgroupLimit warns if clients can make the kernel end the process.
func warnOfCgroupLimit(logger *slog.Logger, maxMemoryBytes int, cgroupLimit func() (int, error)) {
	limitBytes, err := cgroupLimit()
	switch ceilingBytes := memory.Ceiling(maxMemoryBytes); {
	case err != nil:
		logger.Debug("no memory limit was found", "reason", err)
	case maxMemoryBytes == 0:
		logger.Warn("the cgroup limits memory and maxmemory is not set, so clients can get the process killed; give --maxmemory, such as 50%",
			"limit", memory.Format(limitBytes))
	case ceilingBytes > limitBytes:
		logger.Warn("the process may use 1.5 times maxmemory plus 256 MB, which is above the cgroup's limit; lower --maxmemory or raise the limit",
			"maxmemory", memory.Format(maxMemoryBytes), "ceiling", memory.Format(ceilingBytes), "limit", memory.Format(limitBytes))
	}
}
