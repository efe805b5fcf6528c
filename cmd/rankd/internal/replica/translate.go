package replica

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rankd/cmd/rankd/internal/rdbload"
	"rankd/engine"
	"rankd/engine/resp"
)

// These are a little below rankd's limits for a command and a transaction.
const maxCommandBytes, maxTransactionBytes = 120 << 20, 240 << 20

// translator turns the commands of the stream into writes for rankd. The source sends only commands that have succeeded.
type translator struct {
	*Follower
	commands map[string]*engine.Command
	batch    rdbload.Batch
	// db is the database that the stream has selected.
	db              int
	isInTransaction bool
	// now is about when the current command arrived. Redis 6.2 sends lifetimes, where later versions send deadlines.
	now int64
}

func newTranslator(f *Follower, db int) *translator {
	t := &translator{Follower: f, db: db, commands: map[string]*engine.Command{}}
	for _, command := range engine.Commands() {
		t.commands[command.Name] = command
	}
	return t
}

func (t *translator) translate(args [][]byte) error {
	switch name := strings.ToLower(string(args[0])); name {
	case "ping", "replconf", "publish", "spublish", "script": // These change no data.
		return nil
	case "function":
		t.Log.Warn("the source has changed its functions, which rankd lacks")
		return nil
	case "multi", "exec":
		t.isInTransaction = name == "multi"
		return nil
	case "eval", "evalsha":
		return errors.New("the source sends scripts in place of their writes; set its lua-replicate-commands to yes")
	case "select":
		db, err := parseInt(args, 1)
		t.db = int(db)
		return err
	case "flushall", "flushdb":
		return t.flush(name == "flushall")
	case "swapdb":
		return t.swap(args)
	default:
		err := t.translateKeyed(name, args)
		if err == nil && t.batch.SizeBytes() > maxTransactionBytes {
			return fmt.Errorf("a transaction of the source that writes %q is too large for rankd", t.batch.Writes[len(t.batch.Writes)-1].Key)
		}
		return err
	}
}

func parseInt(args [][]byte, i int) (int64, error) {
	if i < len(args) {
		if n, ok := resp.ParseInt(args[i]); ok {
			return int64(n), nil
		}
	}
	return 0, fmt.Errorf("%w: %s lacks a number", errMalformed, args[0])
}

func (t *translator) flush(isAll bool) error {
	db, isTaken := t.Scope.place(t.db)
	switch {
	case !isTaken && !isAll:
	case t.Loader.IsSharded && !isAll && db != 0: // The import has taken no key of that database.
	case t.Loader.IsSharded, // A flush cannot share a transaction with the marks.
		!t.Scope.takesEveryName(): // A flush in rankd would also delete keys that are not the import's.
		return fmt.Errorf("%w, because the source was flushed", errNeedsSnapshot)
	case isAll && t.Scope.SourceDB == AllDatabases:
		t.batch.Add(rdbload.Write{Args: rdbload.Command("FLUSHALL")})
	case db < engine.Databases:
		t.batch.Add(rdbload.Write{DB: db, Args: rdbload.Command("FLUSHDB")})
	}
	return nil
}

func (t *translator) swap(args [][]byte) error {
	first, errFirst := parseInt(args, 1)
	second, errSecond := parseInt(args, 2)
	if err := errors.Join(errFirst, errSecond); err != nil {
		return err
	}
	_, takesFirst := t.Scope.place(int(first))
	_, takesSecond := t.Scope.place(int(second))
	switch {
	case !takesFirst && !takesSecond || first == second:
	case !takesFirst || !takesSecond || !t.Scope.takesEveryName() || max(first, second) >= engine.Databases || t.Loader.IsSharded:
		return fmt.Errorf("%w, because the source has swapped two databases", errNeedsSnapshot)
	default: // The position must not move to the other database. The transaction ends by storing it again.
		t.batch.Add(rdbload.Write{DB: t.Scope.TargetDB, Args: rdbload.Command("DEL", []byte(PositionKey))})
		t.batch.Add(rdbload.Write{Args: args})
	}
	return nil
}

func (t *translator) takes(key []byte) bool {
	_, isTaken := t.place(t.db, key)
	return isTaken
}

// stop explains why the import cannot go on with a key.
func (t *translator) stop(args [][]byte, key []byte, reason string) error {
	return fmt.Errorf("cannot apply %s to the key %q in database %d: %s; to go on without that key, give --exclude", bytes.ToUpper(args[0]), key, t.db, reason)
}

// keysOf returns the keys that a command reads or writes, and whether rankd can run it after a rewrite.
func (t *translator) keysOf(name string, args [][]byte) (keys [][]byte, isKnown bool, err error) {
	command := t.commands[name]
	if command == nil && len(args) > 1 {
		command = t.commands[name+"|"+strings.ToLower(string(args[1]))]
	}
	switch {
	case name == "sort" && len(args) > 1:
		return sortKeys(args), command != nil, nil
	case name == "xgroup" && len(args) > 2:
		return args[2:3], command != nil, nil
	case command != nil && command.Accepts(len(args)):
		keys, _ = command.KeysOf(args)
		return keys, true, nil
	case slices.Contains(replacedCommands, name) && len(args) > 1:
		return args[1:2], true, nil
	}
	keys, err = t.source.keysOf(name, args)
	return keys, false, err
}

func (t *translator) translateKeyed(name string, args [][]byte) error {
	if name == "move" || name == "copy" {
		return t.moveOrCopy(name, args)
	}
	if _, isTaken := t.Scope.place(t.db); !isTaken {
		return nil
	}
	keys, isKnown, err := t.keysOf(name, args)
	if err != nil {
		return err
	}
	if len(keys) == 0 {
		return fmt.Errorf("the source sent %s, which has no keys and which the import does not know", args[0])
	}
	firstTaken := slices.IndexFunc(keys, t.takes)
	switch {
	case firstTaken < 0:
		return nil
	case !isKnown:
		return t.stop(args, keys[firstTaken], "rankd lacks that command")
	case name == "sort" && !t.Scope.takesEveryName() && t.takes(keys[0]) && sortReadsPatterns(args):
		return t.stop(args, keys[0], "its patterns may read keys that are left out")
	case len(keys) > 1 && slices.ContainsFunc(keys, func(key []byte) bool { return !t.takes(key) }):
		return t.split(name, args, keys)
	case t.Loader.IsSharded && spansSlots(keys):
		return t.splitBySlot(name, args, keys)
	}
	return t.rewrite(name, args, keys[0])
}

// add appends a write to the batch, in the database that the selected one goes to.
func (t *translator) add(key []byte, args [][]byte) error {
	db, _ := t.Scope.place(t.db)
	switch {
	case db > 0 && t.Loader.IsSharded:
		return t.stop(args, key, rdbload.ReasonOnlyDatabase0)
	case db >= engine.Databases:
		return t.stop(args, key, fmt.Sprintf("rankd has only %d databases", engine.Databases))
	case resp.ArgsBytes(args) > maxCommandBytes:
		return t.stop(args, key, "the command is too large for rankd")
	}
	t.batch.Add(rdbload.Write{DB: db, Key: key, Args: args})
	return nil
}
