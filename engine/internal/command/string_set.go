package command

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/texts"
)

// setOptions holds the options of SET and MSETEX.
type setOptions struct {
	onlyNew, onlyExisting bool // NX, XX
	returnsOld            bool // GET
	match                 match
	expiry                expiryOption
}

func (o *setOptions) parse(args [][]byte, isSet bool) error {
	var used int
	for ; len(args) > 0; args = args[used:] {
		used = 1
		switch {
		case is(args[0], "nx") && !o.onlyExisting:
			o.onlyNew = true
		case is(args[0], "xx") && !o.onlyNew:
			o.onlyExisting = true
		case is(args[0], "get") && isSet:
			o.returnsOld = true
		case isSet && !o.onlyNew && !o.onlyExisting && o.match.take(args):
			used = 2
		default:
			used = o.expiry.take(args, "keepttl")
			if used == 0 {
				return errSyntax
			}
		}
	}
	return nil
}

func (o *setOptions) allow(key *keyspace.Key) bool {
	if key.Exists() {
		return !o.onlyNew
	}
	return !o.onlyExisting
}

// match is IFEQ, IFNE, IFDEQ or IFDNE with its operand.
type match struct {
	keyword string
	operand []byte
}

func (m *match) take(args [][]byte) bool {
	for _, keyword := range []string{"ifeq", "ifne", "ifdeq", "ifdne"} {
		if is(args[0], keyword) && len(args) > 1 && (m.keyword == "" || m.keyword == keyword) {
			*m = match{keyword, args[1]}
			return true
		}
	}
	return false
}

func (m *match) holds(key *keyspace.Key) (bool, error) {
	wantsEqual := m.keyword == "ifeq" || m.keyword == "ifdeq"
	switch {
	case m.keyword == "" || !key.Exists():
		return !wantsEqual, nil
	case key.Kind() != texts.String:
		return false, errWrongType
	case m.keyword == "ifeq" || m.keyword == "ifne":
		return bytes.Equal(texts.Get(key), m.operand) == wantsEqual, nil
	case len(m.operand) != 16:
		return false, Error("ERR must be exactly 16 hexadecimal characters")
	}
	return is(m.operand, digestOf(texts.Get(key))) == wantsEqual, nil
}

func digestOf(text []byte) string { return fmt.Sprintf("%016x", xxh3.Hash(text)) }

func set(ctx *Context, args [][]byte) error {
	var options setOptions
	if err := options.parse(args[3:], true); err != nil {
		return err
	}
	return setString(ctx, args[1], args[2], &options)
}

func setex(form timeForm) Handler {
	return func(ctx *Context, args [][]byte) error {
		return setString(ctx, args[1], args[3], &setOptions{expiry: expiryOption{form: form, amount: args[2]}})
	}
}

func getset(ctx *Context, args [][]byte) error {
	return setString(ctx, args[1], args[2], &setOptions{returnsOld: true})
}

func setString(ctx *Context, name, value []byte, options *setOptions) (err error) {
	deadline, err := deadlineOf(ctx, &options.expiry)
	if err != nil {
		return err
	}
	key := ctx.find(name)
	if options.returnsOld && key.Exists() && key.Kind() != texts.String {
		return errWrongType
	}
	if options.returnsOld {
		notifyIfMissing(&key)
	}
	isAllowed := options.allow(&key)
	if isAllowed {
		isAllowed, err = options.match.holds(&key)
		if err != nil {
			return err
		}
	}
	switch {
	case options.returnsOld:
		replyFound(ctx.Out, texts.Get(&key), key.Exists())
	case isAllowed:
		ctx.Out.OK()
	default:
		ctx.Out.Null()
	}
	if isAllowed {
		storeString(ctx, &key, value, deadline, options.expiry.keyword == "keepttl")
	}
	return nil
}

func storeString(ctx *Context, key *keyspace.Key, value []byte, deadline int, keepsDeadline bool) {
	if deadline != 0 && deadline <= ctx.Now {
		storeExpiredString(key, value)
		return
	}
	wasString := key.Kind() == texts.String
	texts.Set(key, value)
	if wasString { // The keyspace sees only the replacement of another type.
		key.NotifyOverwritten(texts.String)
	}
	expiresFirst := deadline != 0 && ctx.Command.Name == "msetex" // Redis orders the two events differently there.
	if !expiresFirst {
		key.Notify(stringEvents, "set")
	}
	if deadline != 0 {
		expireAt(ctx, key, deadline)
	} else if !keepsDeadline && key.Deadline() != 0 {
		key.SetDeadline(0)
	}
	if expiresFirst {
		key.Notify(stringEvents, "set")
	}
}

// storeExpiredString deletes a key whose new deadline has passed. It stores the value first, because the
// tombstone that this leaves is part of the log's format.
func storeExpiredString(key *keyspace.Key, value []byte) {
	existed := key.Exists()
	key.Space().Quietly(func() { texts.Set(key, value) })
	key.Delete()
	if existed {
		key.Notify(genericEvents, "del")
	}
}

func mset(ctx *Context, args [][]byte) error {
	if len(args)%2 == 0 {
		return ArityError("mset")
	}
	setStrings(ctx, args[1:], &setOptions{}, 0)
	ctx.Out.OK()
	return nil
}

func msetnx(ctx *Context, args [][]byte) error {
	if len(args)%2 == 0 {
		return ArityError("msetnx")
	}
	ctx.Out.Flag(setStrings(ctx, args[1:], &setOptions{onlyNew: true}, 0))
	return nil
}

func msetex(ctx *Context, args [][]byte) error {
	const errCount Error = "ERR invalid numkeys value"
	n, err := parseAtLeast(args[1], 1, errCount)
	switch {
	case err != nil || n > math.MaxInt32:
		return errCount
	case 2*n > len(args)-2:
		return Error("ERR wrong number of key-value pairs")
	}
	var options setOptions
	if err := options.parse(args[2+2*n:], false); err != nil {
		return err
	}
	deadline, err := deadlineOf(ctx, &options.expiry)
	if err != nil {
		return err
	}
	ctx.Out.Flag(setStrings(ctx, args[2:][:2*n], &options, deadline))
	return nil
}

// setStrings sets all of the pairs or none.
func setStrings(ctx *Context, pairs [][]byte, options *setOptions, deadline int) bool {
	for pair := range slices.Chunk(pairs, 2) {
		if key := ctx.find(pair[0]); !options.allow(&key) {
			return false
		}
	}
	for pair := range slices.Chunk(pairs, 2) {
		key := ctx.find(pair[0])
		storeString(ctx, &key, pair[1], deadline, options.expiry.keyword == "keepttl")
	}
	return true
}

func delex(ctx *Context, args [][]byte) error {
	if len(args) != 2 && len(args) != 4 {
		return ArityError("delex")
	}
	var condition match
	key := ctx.find(args[1])
	switch {
	case len(args) == 2 || !key.Exists():
	case key.Kind() != texts.String:
		return Error("ERR Key should be of string type if conditions are specified")
	case !condition.take(args[2:]):
		return Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
	}
	holds, err := condition.holds(&key)
	if err != nil {
		return err
	}
	ctx.Out.Flag(holds && deleteKey(&key))
	return nil
}
