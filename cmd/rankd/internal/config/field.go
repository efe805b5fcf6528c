package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rankd/cmd/rankd/internal/memory"
	"rankd/engine"
)

// field reads and writes one value as text. Its errors use Redis's wording.
type field struct {
	Get func(v *Values) string
	Set func(v *Values, value string) error
	// IsToggle says that the setting's flag takes no value, and that giving the flag means yes.
	IsToggle bool
}

var errNotInteger = errors.New("argument couldn't be parsed into an integer")

func text(at func(*Values) *string) field {
	return field{
		Get: func(v *Values) string { return *at(v) },
		Set: func(v *Values, value string) error {
			*at(v) = value
			return nil
		},
	}
}

func choice(at func(*Values) *string, choices ...string) field {
	return field{Get: text(at).Get, Set: func(v *Values, value string) error {
		*at(v) = strings.ToLower(value)
		if !slices.Contains(choices, *at(v)) {
			return fmt.Errorf("argument(s) must be one of the following: %s", strings.Join(choices, ", "))
		}
		return nil
	}}
}

func toggle(at func(*Values) *string) field {
	f := choice(at, "yes", "no")
	f.IsToggle = true
	return f
}

func integer(least, most int, at func(*Values) *int) field {
	return field{
		Get: func(v *Values) string { return strconv.Itoa(*at(v)) },
		Set: func(v *Values, value string) (err error) {
			*at(v), err = strconv.Atoi(value)
			if err != nil {
				return errNotInteger
			}
			if *at(v) < least || *at(v) > most {
				return fmt.Errorf("argument must be between %d and %d inclusive", least, most)
			}
			return nil
		},
	}
}

func size(leastBytes int, at func(*Values) *int) field {
	const mostBytes = 1 << 60 // This bound keeps sums of sizes from overflowing.
	inRange := integer(leastBytes, mostBytes, at)
	return field{Get: inRange.Get, Set: func(v *Values, value string) error {
		sizeBytes, ok := memory.Parse(value)
		if !ok {
			return errors.New("argument must be a memory value")
		}
		return inRange.Set(v, strconv.Itoa(sizeBytes))
	}}
}

// sizeOrPercentage also takes a share of a limit, such as 50%, and turns that into bytes.
func sizeOrPercentage(limit func() (limitBytes int, err error), at func(*Values) *int) field {
	inBytes := size(0, at)
	return field{Get: inBytes.Get, Set: func(v *Values, value string) error {
		digits, isPercentage := strings.CutSuffix(value, "%")
		if !isPercentage {
			return inBytes.Set(v, value)
		}
		percent, err := strconv.ParseFloat(digits, 64)
		inRange := percent > 0 && percent <= 100
		if err != nil || !inRange {
			return errors.New("a percentage must be above 0 and at most 100")
		}
		limitBytes, err := limit()
		if err != nil {
			return fmt.Errorf("a percentage needs a limit, but %w; give a size", err)
		}
		return inBytes.Set(v, strconv.Itoa(max(1, int(float64(limitBytes)*percent/100))))
	}}
}

func keyspaceEvents(at func(*Values) *engine.KeyspaceEvents) field {
	return field{
		Get: func(v *Values) string { return at(v).String() },
		Set: func(v *Values, value string) (err error) {
			*at(v), err = engine.ParseKeyspaceEvents(value)
			return err
		},
	}
}

func constant(only string) field {
	return field{
		Get: func(*Values) string { return only },
		Set: func(_ *Values, value string) error {
			if !strings.EqualFold(value, only) {
				return fmt.Errorf("rankd supports only '%s'", only)
			}
			return nil
		},
	}
}

// storedInteger is a setting that can be read back but has no effect.
func storedInteger(name string) field {
	return field{
		Get: func(v *Values) string { return v.ignored[name] },
		Set: func(v *Values, value string) error {
			n, err := strconv.Atoi(value)
			v.ignored[name] = strconv.Itoa(n)
			if err != nil {
				return errNotInteger
			}
			return nil
		},
	}
}
