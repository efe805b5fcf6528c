//go:build !linux

package raftfsm

func yieldCore() {}
