package raftfsm

import "golang.org/x/sys/unix"

// yieldCore lets the kernel run another thread on this core, if one is ready. The call is raw, because
// otherwise Go would start a further thread in this one's place.
func yieldCore() { unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0) }
