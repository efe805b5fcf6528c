//go:build !linux

package slab

import "golang.org/x/sys/unix"

const returnPages = unix.MADV_FREE

func preferHugePages([]byte) {}
