package command

import (
	"bytes"
	"math"
	"strconv"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/streams"
)

const errStreamID Error = "ERR Invalid stream ID specified as stream command argument"

// parseIDNumber is as lenient as C's strtoull, with which Redis reads each half of an ID.
func parseIDNumber(text []byte) (n uint64, ok bool) {
	if signed, err := parseInt(text); err == nil {
		return uint64(signed), signed >= 0
	}
	text = bytes.TrimLeft(text, " \t\n\v\f\r")
	text, isNegative := bytes.CutPrefix(text, []byte("-"))
	if !isNegative {
		text = bytes.TrimPrefix(text, []byte("+"))
	}
	n, err := strconv.ParseUint(string(text), 10, 64)
	if isNegative {
		n = -n
	}
	return n, err == nil
}

// parsePartialID gives an ID that has no sequence number the one in missingSequence.
func parsePartialID(arg []byte, missingSequence uint64) (streams.ID, error) {
	const maxIDBytes = 127
	if len(arg) > maxIDBytes {
		return streams.ID{}, errStreamID
	}
	first, second, hasSequence := bytes.Cut(arg, []byte("-"))
	milliseconds, ok := parseIDNumber(first)
	id := streams.ID{Milliseconds: milliseconds, Sequence: missingSequence}
	if ok && hasSequence {
		id.Sequence, ok = parseIDNumber(second)
	}
	if !ok {
		return streams.ID{}, errStreamID
	}
	return id, nil
}

func parseID(arg []byte) (streams.ID, error) { return parsePartialID(arg, 0) }

func parseIDs(args [][]byte) (ids []streams.ID, err error) {
	ids = make([]streams.ID, len(args))
	for i := 0; i < len(args) && err == nil; i++ {
		ids[i], err = parseID(args[i])
	}
	return ids, err
}

// parseIDOrEnd also takes - and + for the lowest and the highest ID.
func parseIDOrEnd(arg []byte, missingSequence uint64) (streams.ID, error) {
	switch string(arg) {
	case "-":
		return streams.ID{}, nil
	case "+":
		return streams.MaxID, nil
	}
	return parsePartialID(arg, missingSequence)
}

func parseFirstID(arg []byte) (streams.ID, error) {
	excluded, isExclusive := bytes.CutPrefix(arg, []byte("("))
	if !isExclusive {
		return parseIDOrEnd(arg, 0)
	}
	id, err := parseID(excluded)
	if id == streams.MaxID {
		err = Error("ERR invalid start ID for the interval")
	}
	return id.Next(), err
}

func parseLastID(arg []byte) (streams.ID, error) {
	excluded, isExclusive := bytes.CutPrefix(arg, []byte("("))
	if !isExclusive {
		return parseIDOrEnd(arg, math.MaxUint64)
	}
	id, err := parsePartialID(excluded, math.MaxUint64)
	if err == nil && id.IsZero() {
		err = Error("ERR invalid end ID for the interval")
	}
	return id.Previous(), err
}

func parseIDRange(start, end []byte) (first, last streams.ID, err error) {
	first, err = parseFirstID(start)
	if err == nil {
		last, err = parseLastID(end)
	}
	return first, last, err
}

// parseReferences returns 0 for an argument that is none of the options.
func parseReferences(arg []byte) streams.References {
	switch {
	case is(arg, "keepref"):
		return streams.KeepReferences
	case is(arg, "delref"):
		return streams.DeleteReferences
	case is(arg, "acked"):
		return streams.OnlyAcknowledged
	}
	return 0
}

// parseAnyInt returns refusal as the error unless arg is an integer.
func parseAnyInt(arg []byte, refusal Error) (int, error) {
	return parseAtLeast(arg, math.MinInt, refusal)
}

// findStream finds a stream that must exist.
func (ctx *Context) findStream(name []byte) (keyspace.Key, error) {
	key, err := ctx.findKind(name, streams.Stream)
	if err == nil && !key.Exists() {
		err = errNoSuchKey
	}
	return key, err
}

// findGroup finds a group that must exist.
func (ctx *Context) findGroup(name, groupName []byte) (keyspace.Key, *streams.Group, error) {
	key, err := ctx.findKind(name, streams.Stream)
	g := streams.Of(&key).Group(groupName)
	if err == nil && g == nil {
		err = Errorf("NOGROUP No such key '%s' or consumer group '%s'", name, groupName)
	}
	return key, g, err
}

func errNoGroupInStream(name, groupName []byte) error {
	return Errorf("NOGROUP No such consumer group '%s' for key name '%s'", groupName, name)
}

func errSubcommandSyntax(container string, args [][]byte) error {
	return Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try %s HELP.", args[1], container)
}
