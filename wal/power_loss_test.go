package wal

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

var seed = flag.Uint64("seed", 1, "seed for the choice of lost blocks and damaged bytes")

func TestPowerLossAtAnyPointKeepsWhatWasAcknowledged(t *testing.T) {
	// Keeping 100% of the unsynced data simulates a killed process.
	for _, unsyncedPercent := range []int{0, 50, 100} {
		rng := rand.New(rand.NewPCG(*seed, 0))
		var names []string
		var crashes []crash
		w := newWorkload(func(w *workload, op errorfs.Op) error {
			names = append(names, fmt.Sprintf("keeping %d%% before write %d to %s", unsyncedPercent, len(names), op.Path))
			crashes = append(crashes, w.crash(unsyncedPercent, rng))
			return nil
		})
		must(t, w.run())
		for i, crash := range crashes {
			t.Run(names[i], crash.requireRecovers)
		}
		w.crash(unsyncedPercent, rng).requireRecovers(t)
	}
}
