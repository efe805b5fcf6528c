package memory

import "testing"

func TestSizes(t *testing.T) {
	for text, want := range map[string]string{"0": "0B", "1k": "1000B", "1KB": "1.00K", "512mb": "512.00M", "3g": "2.79G"} {
		if sizeBytes, err := Parse(text); err != nil || Format(sizeBytes) != want {
			t.Errorf("%q gave %s, %v; want %s", text, Format(sizeBytes), err, want)
		}
	}
	for _, text := range []string{"", "mb", "-1", "1.5gb", "1bb", "1tb", "9999999999999gb"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
