package config

import (
	"errors"
	"strings"
	"testing"
)

func TestMaxmemoryTakesAPercentageOfTheLimit(t *testing.T) {
	at := func(v *Values) *int { return &v.MaxMemoryBytes }
	limited, values := sizeOrPercentage(func() (int, error) { return 1 << 30, nil }, at), Defaults()
	for value, want := range map[string]string{"50%": "536870912", "12.5%": "134217728", "100%": "1073741824", "1kb": "1024", "0": "0"} {
		err := limited.Set(values, value)
		if err != nil || limited.Get(values) != want {
			t.Errorf("%s gave %s and %v, want %s", value, limited.Get(values), err, want)
		}
	}
	for _, value := range []string{"%", "0%", "-5%", "101%", "NaN%", "5mb%", "50%%"} {
		if limited.Set(values, value) == nil {
			t.Errorf("%s was accepted", value)
		}
	}
	unlimited := sizeOrPercentage(func() (int, error) { return 0, errors.New("no limit") }, at)
	if err := unlimited.Set(values, "50%"); err == nil || !strings.Contains(err.Error(), "no limit") {
		t.Errorf("a percentage of no limit gave %v", err)
	}
}
