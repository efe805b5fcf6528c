//go:build !linux

package main

import (
	"fmt"
	"runtime"
	"syscall"
	"time"
)

const hasProcessFigures = false

func childAttributes() *syscall.SysProcAttr { return nil }

// processUsage gives zeros, which the report leaves out.
func processUsage(int) (usage, error) { return usage{}, nil }

func sampleResident(int) int64 { return 0 }

func describeHardware() string {
	return fmt.Sprintf("%d cores, %s %s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
}

func isMemoryBacked(string) bool { return false }

func stolenTime() time.Duration { return 0 }
