package main

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	hasProcessFigures = true
	// clockTick is the unit of CPU time in /proc (USER_HZ), whatever the kernel's own rate.
	clockTick = time.Second / 100
)

// childAttributes makes the kernel kill a child even if the benchmark itself is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}

func processUsage(pid int) (usage, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return usage{}, err
	}
	cpu, err := parseCPUTime(string(stat))
	if err != nil {
		return usage{}, err
	}
	// The counter in stat lags, but smaps_rollup walks the page tables.
	resident := procField(fmt.Sprintf("/proc/%d/smaps_rollup", pid), "Rss")
	var residentKiB int64
	if _, err := fmt.Sscanf(resident, "%d kB", &residentKiB); err != nil {
		return usage{}, fmt.Errorf("read resident memory of process %d: %w", pid, err)
	}
	return usage{cpu: cpu, residentBytes: residentKiB << 10}, nil
}

// sampleResident is less exact than processUsage, but cheap enough to call often without delaying the process.
// It returns 0 if the process has ended.
func sampleResident(pid int) (sizeBytes int64) {
	var residentKiB int64
	_, _ = fmt.Sscanf(procField(fmt.Sprintf("/proc/%d/status", pid), "VmRSS"), "%d kB", &residentKiB)
	return residentKiB << 10
}

func parseCPUTime(stat string) (time.Duration, error) {
	// The program's name may hold spaces, so fields are counted from its end.
	const userTimeField = 11
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	times := strings.Join(fields[min(userTimeField, len(fields)):], " ")
	var userTicks, systemTicks int64
	if _, err := fmt.Sscan(times, &userTicks, &systemTicks); err != nil {
		return 0, fmt.Errorf("read CPU time from %q: %w", stat, err)
	}
	return time.Duration(userTicks+systemTicks) * clockTick, nil
}

// procField returns the value on a file's "name: value" line, or "unknown".
func procField(path, name string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return "unknown"
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return "unknown"
}

func describeHardware() string {
	description := fmt.Sprintf("%s, %d cores", procField("/proc/cpuinfo", "model name"), runtime.NumCPU())
	var system unix.Sysinfo_t
	if unix.Sysinfo(&system) == nil {
		description += fmt.Sprintf(", %.1f GiB", float64(system.Totalram)*float64(system.Unit)/(1<<30))
	}
	var kernel unix.Utsname
	if unix.Uname(&kernel) == nil {
		description += fmt.Sprintf(", Linux %s %s", unix.ByteSliceToString(kernel.Release[:]), runtime.GOARCH)
	}
	return description
}

func isMemoryBacked(dir string) bool {
	var fileSystem unix.Statfs_t
	return unix.Statfs(dir, &fileSystem) == nil && fileSystem.Type == unix.TMPFS_MAGIC
}

// stolenTime returns the CPU time that the hypervisor has given to other machines, divided by the number
// of cores.
func stolenTime() time.Duration {
	const stealField = 8
	stat, _ := os.ReadFile("/proc/stat")
	var ticks int64
	if fields := strings.Fields(string(stat)); len(fields) > stealField {
		_, _ = fmt.Sscan(fields[stealField], &ticks)
	}
	return time.Duration(ticks) * clockTick / time.Duration(runtime.NumCPU())
}
