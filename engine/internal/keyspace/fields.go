package keyspace

import (
	"bytes"

	"rankd/engine/internal/dict"
)

// Dict is the key's hash, for reading only. That of any other key is empty.
func (k *Key) Dict() *dict.Dict {
	if k.Kind() != Hash {
		return k.space.emptyDict
	}
	return k.value.dict()
}

// SetField gives a field a value, and reports whether the field is new.
func (k *Key) SetField(field, value []byte) (added bool) {
	d := k.changeOrCreate(Hash).dict()
	if trial := k.space.trial; trial != nil {
		trial.noteField(d, field, d.Outgrows(field, value))
	}
	if d.IsFrozen() {
		old, _ := d.Get(field)
		k.space.noteReplaced(d, len(old))
	}
	return d.Set(field, value)
}

// DeleteField removes a field, and reports whether it existed. The key goes with its last.
func (k *Key) DeleteField(field []byte) bool {
	if _, found := k.Dict().Get(field); !found {
		return false
	}
	if k.Dict().Len() == 1 {
		return k.Delete()
	}
	d := k.change().dict()
	if trial := k.space.trial; trial != nil {
		trial.noteField(d, field, d.IsPacked())
	}
	d.Delete(field)
	return true
}

// noteField lets a trial put a field back as it is now. It copies a small dict
// whole only for a change that loses its order, or a loop of increments would
// use up a script's budget.
func (t *Trial) noteField(d *dict.Dict, name []byte, losesOrder bool) {
	if losesOrder {
		t.note(d.SizeBytes(), d.Checkpoint())
		return
	}
	old, found := d.Get(name)
	field, value := bytes.Clone(name), bytes.Clone(old)
	t.note(len(field)+len(value), func() {
		if found {
			d.Set(field, value)
		} else {
			d.Delete(field)
		}
	})
}
