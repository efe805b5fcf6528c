package keyspace

import "rankd/engine/internal/chunked"

// Text is the key's string, for reading only. That of any other key is empty.
func (k *Key) Text() []byte {
	if k.Kind() != String {
		return nil
	}
	return k.value.text().bytes
}

// SetText makes the key a string, and keeps its deadline.
func (k *Key) SetText(data []byte) {
	if k.Kind() != String {
		value := NewString(data)
		value.deadline = k.Deadline()
		k.Put(value)
		return
	}
	t := k.change().text()
	if trial := k.space.trial; trial != nil {
		old := *t
		trial.note(len(data), func() { *t = old })
	} else if !t.frozen && len(data) == len(t.bytes) {
		chunked.Copy(t.bytes, data)
		return
	}
	k.space.noteReplaced(t, t.SizeBytes())
	*t = text{bytes: chunked.Clone(data)}
}

// WriteText puts data at an offset of a key that is missing or a string.
func (k *Key) WriteText(offset int, data []byte) {
	t := k.changeOrCreate(String).text()
	if trial := k.space.trial; trial != nil {
		old, from := *t, min(offset, len(t.bytes))
		covered := chunked.Clone(old.bytes[from:min(offset+len(data), len(old.bytes))])
		trial.note(offset+len(data)-from, func() {
			*t = old // A buffer that grew goes too.
			copy(t.bytes[from:], covered)
		})
		if trial.IsOverdrawn() {
			return
		}
	}
	if offset < len(t.bytes) || offset+len(data) > cap(t.bytes) {
		k.space.noteReplaced(t, t.SizeBytes())
	}
	t.write(offset, data)
}
