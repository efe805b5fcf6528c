package engine

import "rankd/engine/internal/keyspace"

// withString makes the handler of a command whose first argument is a string's key.
func withString(run func(x *execution, key keyspace.Key, args [][]byte) error) handler {
	return withKind(keyspace.String, run)
}

// withKind looks the key up first, and passes on the arguments after it.
func withKind(kind keyspace.Kind, run func(x *execution, key keyspace.Key, args [][]byte) error) handler {
	return func(x *execution, args [][]byte) error {
		key, err := x.findKind(args[1], kind)
		if err != nil {
			return err
		}
		return run(x, key, args[2:])
	}
}

func get(x *execution, key keyspace.Key, _ [][]byte) error {
	x.replyFound(key.Text(), key.Exists())
	return nil
}

func getdel(x *execution, key keyspace.Key, _ [][]byte) error {
	x.replyFound(key.Text(), key.Exists())
	key.Delete()
	return nil
}

func strlen(x *execution, key keyspace.Key, _ [][]byte) error {
	x.out.Int(len(key.Text()))
	return nil
}

func digest(x *execution, key keyspace.Key, _ [][]byte) error {
	x.replyFound([]byte(digestOf(key.Text())), key.Exists())
	return nil
}

func mget(x *execution, args [][]byte) error {
	x.out.Array(len(args) - 1)
	for _, name := range args[1:] {
		key := x.find(name)
		x.replyFound(key.Text(), key.Kind() == keyspace.String)
	}
	return nil
}

func getex(x *execution, args [][]byte) error {
	var expiry expiryOption
	var used int
	for options := args[2:]; len(options) > 0; options = options[used:] {
		if used = expiry.take(options, "persist"); used == 0 {
			return errSyntax
		}
	}
	key, err := x.findKind(args[1], keyspace.String)
	if err != nil || !key.Exists() {
		x.out.Null()
		return err
	}
	deadline, err := x.deadlineOf(&expiry)
	if err != nil {
		return err
	}
	x.out.Bulk(key.Text())
	if deadline != 0 {
		x.expireAt(&key, deadline)
	} else if expiry.keyword == "persist" {
		removeDeadline(&key)
	}
	return nil
}

func getrange(x *execution, args [][]byte) error {
	start, stop, err := parseIntPair(args[2], args[3])
	if err != nil {
		return err
	}
	key, err := x.findKind(args[1], keyspace.String)
	if err != nil {
		return err
	}
	text := key.Text()
	if stop < 0 && (start >= 0 || start <= stop) {
		stop = max(stop, -len(text)) // Unlike a rank, an end before the start stops at the first byte.
	} else if stop < 0 {
		text = nil
	}
	from, to := indexRange(start, stop, len(text))
	x.out.Bulk(text[from:to])
	return nil
}
