package names

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestNumberIsTheLastDigitsOfAName(t *testing.T) {
	const digits = "9876543210987654321099"
	for length := range len(digits) + 1 {
		for other := range 256 {
			name := string([]byte{'u', 's', 'e', 'r', ':', '0', '0', byte(other)}) + digits[:length]
			wantPrefix := name[:max(len(strings.TrimRight(name, "0123456789")), len(name)-maxDigits)]
			wantNumber, _ := strconv.ParseUint(name[len(wantPrefix):], 10, 64)
			prefix, n, number := splitNumber([]byte(name))
			if string(prefix) != wantPrefix || n != len(name)-len(wantPrefix) || number != wantNumber {
				t.Fatalf("%q splits into %q and %d in %d digits", name, prefix, number, n)
			}
		}
	}
}

func TestDecimalIsPaddedToItsWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for digits := 1; digits <= maxDigits; digits++ {
		for i := range 2000 {
			number := random.Uint64N(powersOfTen[1+i%digits])
			if i == 0 {
				number = powersOfTen[digits] - 1
			}
			text := make([]byte, digits)
			putDecimal(text, number)
			if want := fmt.Sprintf("%0*d", digits, number); string(text) != want {
				t.Fatalf("got %s, want %s", text, want)
			}
		}
	}
}
