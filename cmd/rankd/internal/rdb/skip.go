package rdb

// This file passes over the values that rankd lacks, so that their keys can be excluded.

func (r *Reader) skipModuleValue(Visitor) {
	r.in.length() // This names the module.
	r.skipModuleFields()
}

func (r *Reader) skipModuleFields() {
	const end, signedInteger, unsignedInteger, float, double, text = 0, 1, 2, 3, 4, 5
	for kind := r.in.length(); kind != end && r.in.err == nil; kind = r.in.length() {
		switch kind {
		case signedInteger, unsignedInteger:
			r.in.length()
		case float:
			r.in.fixed(4)
		case double:
			r.in.fixed(8)
		case text:
			r.in.string()
		default:
			r.in.damaged("a module's value has a field of the unknown kind %d", kind)
		}
	}
}

func (r *Reader) skipArray(Visitor) {
	const text, integer, double, shortText = 0, 1, 2, 3
	count := r.in.length()
	if hasInsertIndex := r.in.length() != 0; hasInsertIndex {
		r.in.length()
	}
	for ; count > 0 && r.in.err == nil; count-- {
		r.in.length() // This is the element's index.
		switch kind := r.in.length(); kind {
		case text, shortText:
			r.in.string()
		case integer, double:
			r.in.fixed(8)
		default:
			r.in.damaged("an array has an element of the unknown kind %d", kind)
		}
	}
}
