package main

import (
	"strings"
	"testing"
)

func TestTextNamesAreDistinctAndHoldNoID(t *testing.T) {
	for _, lengthBytes := range []int{16, 40} {
		seen := map[string]bool{}
		for id := range 10_000 {
			name := string(textName(lengthBytes)(nil, id))
			if len(name) != lengthBytes || seen[name] || strings.ContainsAny(name, "0123456789abcdef") {
				t.Fatalf("name %d of %d bytes is %q", id, lengthBytes, name)
			}
			seen[name] = true
		}
	}
}
