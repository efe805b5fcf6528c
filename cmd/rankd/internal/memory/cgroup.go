package memory

import (
	"errors"
	"fmt"
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// CgroupLimit returns the lowest memory limit of the process's cgroup and its ancestors. It fails if none
// of them has a limit.
func CgroupLimit() (limitBytes int, err error) {
	limit, err := memlimit.FromCgroup()
	if errors.Is(err, memlimit.ErrNoLimit) {
		return 0, errors.New("the process's cgroup has no memory limit")
	} else if err != nil {
		return 0, fmt.Errorf("the cgroup's memory limit cannot be read: %w", err)
	}
	return int(min(limit, math.MaxInt)), nil
}
