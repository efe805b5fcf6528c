package names

import (
	"bytes"
	hexadecimal "encoding/hex"
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

// Stored snapshots hold these codings and codes, so their meaning must never change.
func TestStoredCodesKeepTheirMeaning(t *testing.T) {
	for _, c := range []struct{ coding, code, name string }{
		{"00000000", "616461", "ada"},
		{"01000604753a", "39300000", "u:012345"},
		{"01000b08", "00e40b5402000000", "10000000000"},
		{"02270a08", "0123456a23456abc", "0123456abc"},
		{"0207080478", "deadbeef", "xDEADBEEF"},
		{"03272410", "00112233445566778899aabbccddeeff", "00112233-4455-6677-8899-aabbccddeeff"},
	} {
		stored, _ := hexadecimal.DecodeString(c.coding)
		code, _ := hexadecimal.DecodeString(c.code)
		coding, ok := ParseCoding(stored)
		if !ok || string(coding.Name(code, nil)) != c.name || !bytes.Equal(coding.Bytes(), stored) {
			t.Errorf("the coding %s (valid: %v) does not give %q for %s", c.coding, ok, c.name, c.code)
		}
	}
}

func TestCodedNamesMoveToAnotherTable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source, target := NewMemberTable(1), NewMemberTable(1)
		defer source.Release()
		defer target.Release()
		// The target may have run out of patterns.
		for i := range 2 * rapid.SampledFrom([]int{0, openPatterns}).Draw(t, "patterns") {
			name := fmt.Appendf(nil, "other%d:%d", i/2, i%2)
			target.Add(name, target.Hash(name))
		}
		for i, name := range drawNames(t) {
			coding, code, tie := source.Coded(source.AddWith(name, source.Hash(name), Extras{Tie: int64(i % 2)}))
			parsed, ok := ParseCoding(coding.Bytes())
			if !ok {
				t.Fatalf("the coding of %q is refused", name)
			}
			filler := target.Fill(1)
			filler.Add(&parsed, code, Extras{Tie: tie})
			filler.Finish()
			if handle, ok := target.Find(name, target.Hash(name)); !ok || target.Tie(handle) != int64(i%2) {
				t.Fatalf("%q did not arrive whole", name)
			}
		}
	})
}

func TestEveryCodingThatParsesCanDecode(t *testing.T) {
	code := bytes.Repeat([]byte{0xff}, 255)
	for notation := range byte(5) {
		for textLen := range 256 {
			for codeBytes := range 256 {
				coding, ok := ParseCoding([]byte{notation, byte(lowerCase), byte(textLen), byte(codeBytes)})
				if ok && len(coding.Name(code[:codeBytes:codeBytes], nil)) != textLen {
					t.Fatalf("%v gives a name of the wrong length", coding)
				}
			}
		}
	}
}
