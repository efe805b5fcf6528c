package names

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const uuidTemplate = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"

// fill replaces each x, X and # of a template with a lower-case hex, upper-case hex or decimal digit.
func fill(random *rand.Rand, template string) []byte {
	alphabets := map[byte]string{'x': "0123456789abcdef", 'X': "0123456789ABCDEF", '#': "0123456789"}
	name := []byte(template)
	for i, c := range name {
		if alphabet, ok := alphabets[c]; ok {
			name[i] = alphabet[random.IntN(len(alphabet))]
		}
	}
	return name
}

// drawNames returns distinct names of a few patterns. Many differ from another name in only one byte,
// which is often just outside the range of the digits or of the letters.
func drawNames(t *rapid.T) (all [][]byte) {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	prefixes := []string{"", "", "player:", "id", "0", strings.Repeat("p", maxPrefixBytes), strings.Repeat("p", maxPrefixBytes+1)}
	for range rapid.IntRange(1, 5).Draw(t, "patterns") {
		n := rapid.IntRange(1, maxHexDigits+2).Draw(t, "digits")
		template := rapid.SampledFrom(prefixes).Draw(t, "prefix") + rapid.SampledFrom([]string{
			uuidTemplate, strings.ToUpper(uuidTemplate), strings.Repeat("x", n), strings.Repeat("X", n), strings.Repeat("#", n%24), "000###",
		}).Draw(t, "id")
		for range 3 {
			name := fill(random, template)
			all = append(all, name, append(bytes.Clone(name), '0'), bytes.ToUpper(name))
			for i := 0; i < 4 && len(name) > 0; i++ {
				const edges = "/09:@AFG`afg-\x00\x10\x19\xb0\xe1"
				name = bytes.Clone(name)
				name[random.IntN(len(name))] = edges[random.IntN(len(edges))]
				all = append(all, name)
			}
		}
	}
	slices.SortFunc(all, bytes.Compare)
	all = slices.CompactFunc(all, bytes.Equal)
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

func TestMembersBehaveAsTheirBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table, all := NewMemberTable(1), drawNames(t)
		defer table.Release()
		ties := rapid.IntRange(1, 2).Draw(t, "ties")
		handles, nameBytes := make([]uint32, len(all)), 0
		for i, name := range all {
			handles[i] = table.AddWith(name, table.Hash(name), Extras{Tie: int64(i % ties)})
			nameBytes += len(name)
		}
		for i, name := range all {
			decoded, _, _ := table.DecodeName(handles[i], nil)
			found, _ := table.Find(name, table.Hash(name))
			if !bytes.Equal(decoded, name) || found != handles[i] || table.HashOf(found) != table.Hash(name) {
				t.Fatalf("%q is decoded as %q, or is not found by its hash", name, decoded)
			}
			for j, other := range all {
				want := cmp.Or(cmp.Compare(i%ties, j%ties), bytes.Compare(name, other))
				if got := table.Compare(handles[i], handles[j]); got != want || table.isNamed(handles[i], other) != (i == j) {
					t.Fatalf("%q and %q compare as %d, want %d, or one passes for the other", name, other, got, want)
				}
			}
		}
		for _, name := range all {
			if table.NameBytes() != nameBytes {
				t.Fatalf("the names take %d bytes, want %d", table.NameBytes(), nameBytes)
			}
			handle, _ := table.Find(name, table.Hash(name))
			table.Remove(handle)
			nameBytes -= len(name)
		}
	})
}

func TestPatternGivesBackEveryNameThatItEncodes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		all := drawNames(t)
		for _, first := range all[:min(len(all), 20)] {
			pattern := PatternOf(first, nil)
			if _, matches := pattern.Encode(first, nil); matches != (len(pattern) > 0) {
				t.Fatalf("%q does not match its own pattern", first)
			}
			for _, name := range all {
				code, matches := pattern.Encode(name, nil)
				if matches && (string(pattern.AppendName([]byte("+"), code)) != "+"+string(name) || pattern.NameLen(code) != len(name)) {
					t.Fatalf("the pattern of %q turns %q into %q", first, name, pattern.AppendName(nil, code))
				}
			}
		}
	})
}

func TestIDsAreStoredAsNumbersWithFewPatterns(t *testing.T) {
	const members = 10_000
	for template, codeBytes := range map[string]int{
		uuidTemplate: 16, "player:" + strings.ToUpper(uuidTemplate): 16, strings.Repeat("X", 32): 16, "id_" + strings.Repeat("x", 24): 12,
		"xxxxxxxx": 4, "0" + strings.Repeat("x", 63): 32, "7656119##########": 8, strings.Repeat("#", 21): 12, "device000000######": 4,
	} {
		t.Run(fmt.Sprintf("%.20s", template), func(t *testing.T) {
			table, random := NewMemberTable(8), rand.New(rand.NewPCG(1, 2))
			defer table.Release()
			recordBytes := 0
			for range members {
				recordBytes += len(table.Record(table.Store(fill(random, template), Extras{})))
			}
			if recordBytes > (wordBytes+codeBytes)*members*101/100 || len(table.classes) > 8 {
				t.Errorf("%d bytes a record in %d formats, want %d in a few", recordBytes/members, len(table.classes), wordBytes+codeBytes)
			}
		})
	}
}
