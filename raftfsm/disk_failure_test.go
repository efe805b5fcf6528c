package raftfsm

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestPowerLossKeepsEveryAcknowledgedWriteOnce(t *testing.T) {
	const clients, crashes = 4, 25
	disk, rng := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 0))
	n := start(t, disk, saveOften)
	var acknowledged [clients]atomic.Int64
	var stop atomic.Bool
	var writers sync.WaitGroup
	for i := range clients {
		writers.Go(func() {
			for !stop.Load() {
				run(n, "zincrby board 1 "+strconv.Itoa(i))
				acknowledged[i].Add(1)
				time.Sleep(100 * time.Microsecond) // The pause leaves the restarts some processor time.
			}
		})
	}
	for range crashes {
		var before [clients]int
		eventually(t, "there is a snapshot", func() bool { return n.Status().Saves > 0 })
		for i := range before {
			before[i] = int(acknowledged[i].Load())
		}
		crashed := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * rng.IntN(3), RNG: rng})
		var sent [clients]int
		for i := range sent {
			sent[i] = int(acknowledged[i].Load()) + 1
		}
		restarted := start(t, crashed, neverSave)
		for i := range clients {
			if score := scoreOf(restarted, strconv.Itoa(i)); score < before[i] || score > sent[i] {
				t.Errorf("client %d has %d; %d were acknowledged and at most %d sent", i, score, before[i], sent[i])
			}
		}
		must(t, restarted.Close())
	}
	stop.Store(true)
	writers.Wait()
	must(t, n.Close())
}

func TestPowerLossDuringTheFirstStartLeavesAUsableFolder(t *testing.T) {
	disk := vfs.NewCrashableMem()
	var mu sync.Mutex
	var crashed []vfs.FS
	rng := rand.New(rand.NewPCG(1, 0))
	n := start(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
			mu.Lock()
			defer mu.Unlock()
			for _, unsyncedPercent := range []int{0, 50, 100} {
				crashed = append(crashed, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: unsyncedPercent, RNG: rng}))
			}
		}
		return nil
	})), neverSave)
	must(t, n.Close())
	for _, fs := range crashed {
		n := start(t, fs, neverSave)
		expect(t, n, ":1", "zadd a 1 x")
		must(t, n.Close())
	}
}

func TestFailedSyncStopsTheNodeWithoutAnAnswer(t *testing.T) {
	var failing atomic.Bool
	fatal, options := make(chan error, 16), testOptions()
	options.Fatal = func(err error) {
		fatal <- err
		select {}
	}
	n := startWith(t, options, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if isLogSync(op) && failing.Load() {
			return syscall.EIO
		}
		return nil
	})), neverSave)
	failing.Store(true)
	reply := make(chan string, 1)
	go func() { reply <- run(n, "zincrby board 1 x") }()
	select {
	case text := <-reply:
		t.Fatalf("the write was answered with %q", text)
	case err := <-fatal:
		if !errors.Is(err, syscall.EIO) || scoreOf(n, "x") != 0 {
			t.Fatalf("the node stopped with %v and a score of %d", err, scoreOf(n, "x"))
		}
	}
}
