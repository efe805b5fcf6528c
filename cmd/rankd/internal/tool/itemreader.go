package tool

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// Keys are read in rounds, with one piece of each key in a round. That way neither a million small keys
// nor one huge key holds up a server or fills the import's memory.
const (
	itemsPerPiece, pieceBytes = 1000, 1 << 20
	itemsPerRound, roundBytes = 4000, 4 << 20

	// A write could tear a string that is read in pieces, so only a very long one is.
	stringPieceBytes = 16 << 20
)

// rankingType reads a sorted set of rankd in the order of its rules, and with its rows' data.
const rankingType = "ranking"

var errMalformedReply = errors.New("the server's reply is malformed")

// A keyItem is a member, a field, an element, an entry of a stream or a piece of a string.
type keyItem struct {
	name  string   // the member, field or ID, or else the position
	value []string // empty for a member of a set
}

func (i keyItem) sizeBytes() int { return len(i.name) + totalBytes(i.value) }

func totalBytes(words []string) (n int) {
	for _, word := range words {
		n += len(word)
	}
	return n
}

// An itemReader reads a key in pieces.
type itemReader struct {
	keyState
	cursor    string // that of a scan, or the first ID of a stream's next piece
	lastID    string // the ID at which the reading of a stream ends
	itemsRead int
	isDone    bool
}

func newItemReader(k keyState) itemReader {
	return itemReader{keyState: k, cursor: "0", lastID: largestStreamID}
}

// itemsFitting returns how many items of a size make one piece.
func itemsFitting(itemBytes int) int { return max(1, min(itemsPerPiece, pieceBytes/max(1, itemBytes))) }

// countForRound returns how many of the first keys have their next pieces read together.
func countForRound[T interface{ nextPieceSize() (int, int) }](page []T) (n int) {
	for items, sizeBytes := 0, 0; n < len(page) && items < itemsPerRound && sizeBytes < roundBytes; n++ {
		moreItems, moreBytes := page[n].nextPieceSize()
		items, sizeBytes = items+moreItems, sizeBytes+moreBytes
	}
	return n
}

func (r *itemReader) nextPieceSize() (items, sizeBytes int) {
	items = max(1, min(itemsFitting(r.itemBytes), r.size-r.itemsRead))
	if r.typeName == "string" {
		items = 1
	}
	return items, items * r.itemBytes
}

func (r *itemReader) isLongString() bool { return r.typeName == "string" && r.size > stringPieceBytes }

// command returns the read of the next piece from a server of a feature level.
func (r *itemReader) command(level int) []any {
	name, count := commandsByType[r.typeName].read, itemsFitting(r.itemBytes)
	switch {
	case r.isLongString():
		return []any{"GETRANGE", r.key, r.itemsRead * stringPieceBytes, (r.itemsRead+1)*stringPieceBytes - 1}
	case r.typeName == "string":
		return []any{name, r.key}
	case r.typeName == "list":
		return []any{name, r.key, r.itemsRead, r.itemsRead + count - 1}
	case r.typeName == "stream":
		return []any{name, r.key, r.cursor, r.lastID, "COUNT", count}
	case r.typeName == rankingType && level >= dumpLevel:
		return []any{"LB.TOP", r.key, count, "OFFSET", r.itemsRead, "WITHDATA"}
	case r.typeName == rankingType:
		return []any{"LB.TOP", r.key, count, "OFFSET", r.itemsRead}
	}
	return []any{name, r.key, r.cursor, "COUNT", count}
}

// advance takes the reply to command, and returns the items of that piece.
func (r *itemReader) advance(reply *redis.Cmd) (items []keyItem, err error) {
	r.isDone = true
	if errors.Is(reply.Err(), redis.Nil) {
		return nil, nil
	}
	switch r.typeName {
	case "string":
		items, err = r.parseString(reply)
	case "list", "stream", rankingType:
		items, err = r.parseRange(reply)
	default:
		items, err = r.parseScan(reply)
	}
	if len(items) > 0 {
		sizeBytes := 0
		for _, item := range items {
			sizeBytes += item.sizeBytes()
		}
		// The estimate falls slowly, so that a few small items among large ones do not make the next piece huge.
		r.itemBytes = max(sizeBytes/len(items), r.itemBytes/2)
		r.itemsRead += len(items)
	}
	return items, err
}

func (r *itemReader) parseString(reply *redis.Cmd) ([]keyItem, error) {
	text, err := reply.Text()
	if err != nil {
		return nil, err
	}
	r.isDone = !r.isLongString() || len(text) < stringPieceBytes
	return []keyItem{{strconv.Itoa(r.itemsRead * stringPieceBytes), []string{text}}}, nil
}

func (r *itemReader) parseRange(reply *redis.Cmd) (items []keyItem, err error) {
	listed, err := reply.Slice()
	r.isDone = len(listed) < itemsFitting(r.itemBytes)
	for i, element := range listed {
		switch r.typeName {
		case "list":
			items = append(items, keyItem{strconv.Itoa(r.itemsRead + i), flatten(nil, element)})
		case rankingType:
			row := parseTopRow(element)
			items = append(items, keyItem{strconv.Itoa(r.itemsRead + i + 1), []string{row.member, row.score, row.data}})
		default:
			cells := flatten(nil, element)
			if len(cells) == 0 {
				return nil, errMalformedReply
			}
			items = append(items, keyItem{cells[0], cells[1:]})
			r.cursor, r.isDone = "("+cells[0], r.isDone || cells[0] == r.lastID
		}
	}
	return items, err
}

func (r *itemReader) parseScan(reply *redis.Cmd) (items []keyItem, err error) {
	if reply.Err() != nil {
		return nil, reply.Err()
	}
	cells, cellsPerItem := flatten(nil, reply.Val()), 2
	if r.typeName == "set" {
		cellsPerItem = 1
	}
	if len(cells) == 0 || (len(cells)-1)%cellsPerItem != 0 {
		return nil, errMalformedReply
	}
	r.cursor, r.isDone = cells[0], cells[0] == "0"
	for item := range slices.Chunk(cells[1:], cellsPerItem) {
		items = append(items, keyItem{item[0], item[1:]})
	}
	return items, nil
}

// namesCommand returns a command that ends in the names of some items.
func namesCommand(items []keyItem, start ...any) []any {
	for _, item := range items {
		start = append(start, item.name)
	}
	return start
}

// askForFieldExpiries adds a read to a pipeline. Once that has run, the result returns those fields of a piece that expire.
func (d *openDatabase) askForFieldExpiries(ctx context.Context, reads redis.Pipeliner, k *keyState, items []keyItem) func() ([]string, error) {
	if k.typeName != "hash" || len(items) == 0 || !d.mayExpireFields() {
		return func() ([]string, error) { return nil, nil }
	}
	reply := reads.Do(ctx, namesCommand(items, "HPTTL", k.key, "FIELDS", len(items))...)
	return func() (fields []string, err error) {
		lifetimes, err := reply.Int64Slice()
		if redis.HasErrorPrefix(err, "unknown command") || isWrongType(err) {
			return nil, nil
		}
		for i, milliseconds := range lifetimes[:min(len(lifetimes), len(items))] {
			if milliseconds >= 0 {
				fields = append(fields, items[i].name)
			}
		}
		return fields, err
	}
}
