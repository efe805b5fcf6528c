package command

import (
	"bytes"
	"math/rand/v2"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/value/sets"
)

func del(ctx *Context, args [][]byte) error {
	deleted := 0
	for _, name := range args[1:] {
		key := ctx.find(name)
		existed := deleteKey(&key)
		if existed {
			deleted++
		}
	}
	ctx.Out.Int(deleted)
	return nil
}

func deleteKey(key *keyspace.Key) (existed bool) {
	existed = key.Delete()
	if existed {
		key.Notify(genericEvents, "del")
	}
	return existed
}

func exists(ctx *Context, args [][]byte) error {
	found := 0
	for _, name := range args[1:] {
		if key := ctx.find(name); key.Exists() {
			found++
		}
	}
	ctx.Out.Int(found)
	return nil
}

func keyType(ctx *Context, args [][]byte) error {
	key := ctx.find(args[1])
	ctx.Out.Status(ctx.Space.Types().Name(key.Kind()))
	return nil
}

func rename(ctx *Context, args [][]byte) error {
	source, target := ctx.find(args[1]), ctx.find(args[2])
	if !source.Exists() {
		return errNoSuchKey
	}
	if !bytes.Equal(args[1], args[2]) {
		if err := moveValue(&source, &target); err != nil {
			return err
		}
	}
	ctx.Out.OK()
	return nil
}

func renamenx(ctx *Context, args [][]byte) error {
	source, target := ctx.find(args[1]), ctx.find(args[2])
	if !source.Exists() {
		return errNoSuchKey
	}
	free := !target.Exists()
	ctx.Out.Flag(free)
	if free {
		return moveValue(&source, &target)
	}
	return nil
}

func moveValue(source, target *keyspace.Key) error {
	if err := leaderboard.CheckReplacement(target, source.Kind(), sets.Config(source)); err != nil {
		return err
	}
	if source.DB() == target.DB() {
		transfer(source, target, "rename_from", "rename_to", func() { source.MoveTo(target) })
	} else {
		transfer(source, target, "move_from", "move_to", func() { source.MoveTo(target) })
		leaderboard.ForgetArchives(target)
	}
	adoptValue(source, target)
	return nil
}

// adoptValue puts a value that has come from another key under the bans and the templates of its new place.
func adoptValue(source, target *keyspace.Key) {
	if source.DB() != target.DB() {
		leaderboard.ApplyBans(target)
	}
	leaderboard.ApplyTemplate(target)
	leaderboard.RenameArchivesOfArrival(target)
}

func randomKey(ctx *Context, _ [][]byte) error {
	ctx.needAllKeys()
	if ctx.Space.VisibleLen(ctx.DB) == 0 {
		ctx.Out.Null()
	} else {
		ctx.Out.Bulk(ctx.Space.RandomKey(ctx.DB, rand.IntN))
	}
	return nil
}

func copyKey(ctx *Context, args [][]byte) error {
	source, target, copies, err := resolveCopy(ctx, args)
	if err != nil {
		return err
	}
	members, taken := ctx.takePrecomputed(args)
	notifyIfMissing(&source)
	if copies {
		transfer(&source, &target, "", "copy_to", func() {
			if taken != nil {
				sets.CopyWith(&source, &target, members)
			} else {
				source.CopyTo(&target)
			}
		})
		adoptValue(&source, &target)
	}
	ctx.Out.Flag(copies)
	return nil
}

func resolveCopy(ctx *Context, args [][]byte) (source, target keyspace.Key, copies bool, err error) {
	db, replace := ctx.DB, false
	for options := args[3:]; len(options) > 0; options = options[1:] {
		switch {
		case is(options[0], "replace"):
			replace = true
		case is(options[0], "db") && len(options) > 1:
			options = options[1:]
			db, err = parseDatabase(options[0])
			if err == nil && db != 0 && ctx.Space.Slots != nil {
				err = errNoDatabase
			}
			if err != nil {
				return source, target, false, err
			}
		default:
			return source, target, false, errSyntax
		}
	}
	if db == ctx.DB && bytes.Equal(args[1], args[2]) {
		return source, target, false, errSameObject
	}
	source, target = ctx.find(args[1]), ctx.findTarget(db, args[2])
	if !source.Exists() || !replace && target.Exists() {
		return source, target, false, nil
	}
	return source, target, true, leaderboard.CheckReplacement(&target, source.Kind(), sets.Config(&source))
}

func moveKey(ctx *Context, args [][]byte) error {
	if ctx.Slots != nil {
		return notInClusterMode("MOVE")
	}
	db, err := parseDatabase(args[2])
	if err != nil {
		return err
	}
	if db == ctx.DB {
		return errSameObject
	}
	source, target := ctx.find(args[1]), ctx.findTarget(db, args[1])
	moves := source.Exists() && !target.Exists()
	ctx.Out.Flag(moves)
	if moves {
		return moveValue(&source, &target)
	}
	return nil
}

func estimateCopy(e *Estimate, args [][]byte) { e.store(args[2], e.sizeBoundOf(args[1]), 0) }
