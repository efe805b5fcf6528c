package memory

import "testing"

func TestSizes(t *testing.T) {
	for text, want := range map[string]string{"0": "0B", "1k": "1000B", "1KB": "1.00K", "512mb": "512.00M", "3g": "2.79G"} {
		if sizeBytes, ok := Parse(text); !ok || Format(sizeBytes) != want {
			t.Errorf("%q gave %s, %v; want %s", text, Format(sizeBytes), ok, want)
		}
	}
	for _, text := range []string{"", "mb", "-1", "1.5gb", "1bb", "1tb", "9999999999999gb"} {
		if _, ok := Parse(text); ok {
			t.Errorf("%q was accepted", text)
		}
	}
}
