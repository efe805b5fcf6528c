package command

import (
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/texts"
)

// withString makes the handler of a command whose first argument is the key of a string.
func withString(run func(ctx *Context, key keyspace.Key, args [][]byte) error) Handler {
	return withKind(texts.String, run)
}

func get(ctx *Context, key keyspace.Key, _ [][]byte) error {
	replyFound(ctx.Out, texts.Get(&key), key.Exists())
	return nil
}

func getdel(ctx *Context, key keyspace.Key, _ [][]byte) error {
	notifyIfMissing(&key)
	replyFound(ctx.Out, texts.Get(&key), key.Exists())
	deleteKey(&key)
	return nil
}

func strlen(ctx *Context, key keyspace.Key, _ [][]byte) error {
	ctx.Out.Int(len(texts.Get(&key)))
	return nil
}

func digest(ctx *Context, key keyspace.Key, _ [][]byte) error {
	replyFound(ctx.Out, []byte(digestOf(texts.Get(&key))), key.Exists())
	return nil
}

func mget(ctx *Context, args [][]byte) error {
	ctx.Out.Array(len(args) - 1)
	for _, name := range args[1:] {
		key := ctx.find(name)
		replyFound(ctx.Out, texts.Get(&key), key.Kind() == texts.String)
	}
	return nil
}

func getex(ctx *Context, args [][]byte) error {
	var expiry expiryOption
	var used int
	for options := args[2:]; len(options) > 0; options = options[used:] {
		used = expiry.take(options, "persist")
		if used == 0 {
			return errSyntax
		}
	}
	key, err := ctx.findKind(args[1], texts.String)
	if err != nil || !key.Exists() {
		notifyIfMissing(&key)
		ctx.Out.Null()
		return err
	}
	deadline, err := deadlineOf(ctx, &expiry)
	if err != nil {
		return err
	}
	ctx.Out.Bulk(texts.Get(&key))
	if deadline != 0 {
		expireAt(ctx, &key, deadline)
	} else if expiry.keyword == "persist" {
		removeDeadline(&key)
	}
	return nil
}

func getrange(ctx *Context, args [][]byte) error {
	start, stop, err := parseIntPair(args[2], args[3])
	if err != nil {
		return err
	}
	key, err := ctx.findKind(args[1], texts.String)
	if err != nil {
		return err
	}
	text := texts.Get(&key)
	if stop < 0 && (start >= 0 || start <= stop) {
		stop = max(stop, -len(text)) // As in Redis, an end that lies before the string still selects its first byte.
	} else if stop < 0 {
		text = nil
	}
	from, to := indexRange(start, stop, len(text))
	ctx.Out.Bulk(text[from:to])
	return nil
}
