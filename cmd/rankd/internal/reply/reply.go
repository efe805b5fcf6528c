// Package reply has the errors and the forms of reply that the handlers of packages server and admin share.
package reply

import "rankd/engine/resp"

// Field writes one entry of a map.
func Field(out *resp.Writer, name, value string) {
	out.Text(name)
	out.Text(value)
}

// Texts writes an array of bulk strings.
func Texts(out *resp.Writer, texts []string) {
	out.Array(len(texts))
	for _, text := range texts {
		out.Text(text)
	}
}

// OneIf returns 1 for true and 0 for false.
func OneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// Flags collects the names of the flags that are set.
type Flags []string

// Add appends the name if the flag is set.
func (f *Flags) Add(name string, isSet bool) {
	if isSet {
		*f = append(*f, name)
	}
}
