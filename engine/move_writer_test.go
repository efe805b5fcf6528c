package engine

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// movingWriter draws writes of every type to keys with the hash tags a and b.
type movingWriter struct {
	*rand.Rand
	streams streamWriter
	game    *gameModel
}

func newMovingWriter(seed uint64) *movingWriter {
	random := rand.New(rand.NewPCG(seed, 1))
	return &movingWriter{Rand: random, streams: streamWriter{Rand: random}, game: newGameModel(seed)}
}

func (w *movingWriter) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *movingWriter) number(below int) string { return strconv.Itoa(w.IntN(below)) }

func (w *movingWriter) member() string { return w.pick("m", "m", "user:") + w.number(40) }

// several returns one command, or sometimes many, so that values grow quickly.
func (w *movingWriter) several() (commands []argv) {
	tag := w.pick("{a}", "{a}", "{a}", "{b}")
	families := []func(tag string) argv{w.board, w.board, w.board, w.sortedSet, w.hashOrSet, w.list, w.text, w.stream, w.stream, w.anyKey}
	family := families[w.IntN(len(families))]
	for range 1 + w.IntN(3)*w.IntN(8) {
		commands = append(commands, family(tag))
	}
	return commands
}

func (w *movingWriter) board(tag string) argv {
	fields := w.IntN(2) * 2
	key, rules := tag+"board"+strconv.Itoa(fields), w.game.drawRules(fields)
	rules.limited, rules.cap = false, rules.cap*5
	switch w.IntN(40) {
	case 0, 1, 2:
		return parseLine("LB.CREATE " + key + " " + rules.String())
	case 3:
		return parseLine("LB.ALTER " + key + " " + rules.String())
	case 4:
		return argv{"LB.ROTATE", key}
	case 5:
		return argv{"LB.LOAD", key, tag + "z0"}
	case 6, 7:
		return argv{"ZREM", key, w.member()}
	case 8, 9:
		return argv{"LB.SETDATA", key, w.member(), w.number(1000)}
	}
	score := rules.text(tuple{w.IntN(9), w.IntN(9)})
	if w.IntN(4) == 0 {
		return argv{"LB.SUBMIT", key, w.member(), score, "ID", w.number(30)}
	}
	return argv{"LB.SUBMIT", key, w.member(), score}
}

func (w *movingWriter) sortedSet(tag string) argv {
	key := tag + "z" + w.number(2)
	switch w.IntN(20) {
	case 0:
		from := w.IntN(20)
		return argv{"ZREMRANGEBYRANK", key, strconv.Itoa(from), strconv.Itoa(from + w.IntN(6)*w.IntN(6))}
	case 1:
		return argv{w.pick("ZPOPMIN", "ZPOPMAX"), key, w.number(4)}
	case 2:
		return argv{"ZUNIONSTORE", key, "2", tag + "z0", tag + "z1", "AGGREGATE", "MAX"}
	case 3, 4, 5:
		return argv{"ZREM", key, w.member()}
	}
	return argv{"ZADD", key, w.number(12), w.member(), w.number(100), w.member()}
}

func (w *movingWriter) hashOrSet(tag string) argv {
	switch w.IntN(8) {
	case 0:
		return argv{"HDEL", tag + "hash", w.member(), w.member()}
	case 1:
		return argv{"SREM", tag + "set", w.member(), w.member()}
	case 2, 3:
		return argv{"SADD", tag + "set", w.member(), w.member()}
	}
	return argv{"HSET", tag + "hash", w.member(), strings.Repeat("v", w.IntN(3)*w.IntN(40))}
}

func (w *movingWriter) list(tag string) argv {
	key, element := tag+"list", strings.Repeat(w.number(10), 1+w.IntN(2)*60)
	switch w.IntN(14) {
	case 0:
		return argv{w.pick("LPOP", "RPOP"), key, w.number(4)}
	case 1, 2:
		return argv{"LSET", key, w.number(30), element}
	case 3:
		return argv{"LINSERT", key, w.pick("BEFORE", "AFTER"), w.number(10), element}
	case 4:
		return argv{"LREM", key, w.pick("1", "2", "-2", "0"), element}
	case 5:
		return argv{"LTRIM", key, w.number(3), w.pick("-1", "-2", "40")}
	case 6:
		return argv{"LMOVE", key, key, w.pick("LEFT", "RIGHT"), w.pick("LEFT", "RIGHT")}
	}
	return argv{w.pick("LPUSH", "RPUSH"), key, element, w.number(10)}
}

func (w *movingWriter) text(tag string) argv {
	switch key := tag + "text"; w.IntN(12) {
	case 0:
		return argv{"SET", key, strings.Repeat(w.number(10), w.IntN(6000))}
	case 1, 2:
		return argv{"APPEND", key, strings.Repeat(w.number(10), w.IntN(300))}
	case 3, 4, 5:
		return argv{"SETRANGE", key, w.number(6000), strings.Repeat(w.number(10), w.IntN(300))}
	case 6:
		return argv{"DEL", tag + w.number(30)}
	case 7:
		return argv{"SET", tag + w.number(30), "v", "PX", strconv.Itoa(1 + w.IntN(400))}
	}
	return argv{"INCR", tag + w.number(30)}
}

func (w *movingWriter) stream(tag string) argv {
	args := w.streams.next()
	for i, arg := range args {
		if arg == "a" || arg == "b" {
			args[i] = tag + "stream-" + arg
		}
	}
	return args
}

func (w *movingWriter) anyKey(tag string) argv {
	name := func() string {
		return tag + w.pick("board0", "board2", "z0", "z1", "hash", "set", "list", "text", "stream-a", "spare", "spare", "other", "other")
	}
	switch w.IntN(10) {
	case 0:
		return argv{"DEL", name()}
	case 1, 2:
		return argv{"RENAMENX", name(), name()}
	case 3:
		return argv{w.pick("RENAME", "COPY"), name(), tag + w.pick("spare", "other")}
	case 4:
		return argv{"PEXPIRE", name(), w.pick("300", "9000000")}
	case 5:
		// A script that fails is rolled back, and the export must not see it.
		return argv{"EVAL", fmt.Sprintf("redis.call('del', KEYS[1]) redis.call('set', KEYS[2], 'x') %s", w.pick("", "error('no')")), "2", name(), tag + w.number(30)}
	}
	return argv{"PERSIST", name()}
}
