// Package notify turns the events of keys into the messages of Redis's keyspace notifications.
// They are no part of the data: each node sends its own, as it applies the log.
package notify

import (
	"errors"
	"strings"
)

// Flags is a value of notify-keyspace-events. It selects classes of events, and the channels that they go to.
type Flags uint32

// The flags are in the order of their letters.
const (
	Generic Flags = 1 << iota
	String
	List
	Set
	Hash
	SortedSet
	Expired
	evicted
	Stream
	module
	array
	New
	Overwritten
	TypeChanged
	keyChannel
	eventChannel
	KeyMiss
	keyChannelWithFields
	eventChannelWithFields
	fieldChannel
	eventAndKeyChannel

	// classesOfA is what the letter A stands for.
	classesOfA    = New - 1
	fieldChannels = keyChannelWithFields | eventChannelWithFields | fieldChannel | eventAndKeyChannel
)

const letters = "g$lshzxetdanocKEmSTIV"

var errLetter = errors.New("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.") //nolint:staticcheck // The wording is Redis's.

// ParseFlags reads letters in any order.
func ParseFlags(text string) (flags Flags, err error) {
	for _, letter := range text {
		switch position := strings.IndexRune(letters, letter); {
		case letter == 'A':
			flags |= classesOfA
		case position >= 0:
			flags |= 1 << position
		default:
			return 0, errLetter
		}
	}
	return flags, nil
}

// String gives the letters as Redis's CONFIG GET does. Beside an A that leaves out n, o and c, even if they are set.
func (f Flags) String() string {
	if f&classesOfA == classesOfA {
		return "A" + (f &^ (classesOfA | New | Overwritten | TypeChanged)).Letters()
	}
	return f.Letters()
}

// Letters gives one letter for each flag, so ParseFlags restores them all.
func (f Flags) Letters() string {
	var text []byte
	for position := range len(letters) {
		if f&(1<<position) != 0 {
			text = append(text, letters[position])
		}
	}
	return string(text)
}
