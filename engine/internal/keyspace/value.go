package keyspace

// value is a key's content, together with the state that every type has.
type value struct {
	kind Kind // repeats content.Kind, so that checking a key's type needs no indirect call
	// isCopy says that the database holds the value in compact form, and does not refer to this object.
	isCopy   bool
	isRecent bool // The value's key is in Keyspace.recent.
	// epoch reaches the running snapshot's epoch once that no longer needs the value, because it has
	// captured the value or because the value is newer. It also tells whether the value's slot was dropped since.
	epoch        uint32
	version      int // the number of the log entry that last changed the value
	deadline     int // the Unix time in milliseconds after which the key expires, or 0
	countedBytes int // the value's share of its database's sizeBytes
	content      Content
}

func newValue(content Content, deadline int) *value {
	return &value{kind: content.Kind(), deadline: deadline, content: content}
}
