package tool

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// A row of LB.DUMP and LB.STAGE has these cells.
const (
	memberCell = iota
	scoreCell
	tieCell
	historyCell
	dataCell
	cellsPerRow
)

// piece is a part of a sorted set, in the form of LB.DUMP.
type piece struct {
	header []string // nil if the key is missing
	rows   []string
	cursor string
}

func (p piece) len() int { return len(p.rows) / cellsPerRow }

func stageCommand(staging string, isNew bool, rows, header []string) []any {
	mode := "MORE"
	if isNew {
		mode = "NEW"
	}
	return arguments([]string{"LB.STAGE", staging, mode, strconv.Itoa(len(rows) / cellsPerRow)}, rows, header)
}

// askForPiece adds the reads of a piece to a pipeline. The result parses their replies once it has run.
func (m *migration) askForPiece(ctx context.Context, reads redis.Pipeliner, b *boardTransfer, count int) func() (piece, error) {
	if min(m.source.level, m.target.level) >= dumpLevel {
		dump := reads.Do(ctx, "LB.DUMP", b.key, b.cursor, count)
		return func() (piece, error) { return parseDump(dump) }
	}
	// Ranks shift under writes, so a scan is the safer way wherever neither the order nor any data has to be read.
	scans := m.source.level < dumpLevel && !b.info.hasTieOrder()
	read := []any{"LB.TOP", b.key, count, "OFFSET", b.rowsCopied}
	if scans {
		read = []any{"ZSCAN", b.key, b.cursor, "COUNT", count}
	} else if m.source.level >= dumpLevel {
		read = append(read, "WITHDATA")
	}
	rows, infoReply := reads.Do(ctx, read...), reads.Do(ctx, "LB.INFO", b.key)
	return func() (p piece, err error) {
		items, errRows := rows.Slice()
		info, errInfo := parseInfo(infoReply)
		if err := cmp.Or(errRows, errInfo); err != nil || !info.exists() {
			return p, err
		}
		if scans {
			p = pieceOfScan(flatten(nil, items))
		} else {
			p = b.pieceOfTop(items, count)
		}
		p.header = level1Header(info)
		return p, nil
	}
}

func parseDump(dump *redis.Cmd) (piece, error) {
	parts, err := dump.Slice()
	switch {
	case errors.Is(err, redis.Nil):
		return piece{}, nil
	case err != nil:
		return piece{}, err
	case len(parts) != 3:
		return piece{}, errors.New("the source's reply to LB.DUMP is malformed")
	}
	cursor, _ := parts[2].(string)
	return piece{flatten(nil, parts[0]), flatten(nil, parts[1]), cursor}, nil
}

func pieceOfScan(reply []string) piece {
	p := piece{cursor: reply[0]}
	for pair := range slices.Chunk(reply[1:], 2) {
		p.rows = append(p.rows, pair[0], pair[1], "0", "", "")
	}
	return p
}

// pieceOfTop makes up ties that give the rows the order in which they come.
func (b *boardTransfer) pieceOfTop(listed []any, count int) piece {
	p := piece{cursor: "0"}
	if len(listed) == count {
		p.cursor = "more"
	}
	for i, item := range listed {
		row := parseTopRow(item)
		p.rows = append(p.rows, row.member, row.score, b.info.tieAt(b.rowsCopied+i), "", row.data)
	}
	return p
}

type topRow struct{ member, score, data string }

func parseTopRow(item any) topRow {
	cells := append(flatten(make([]string, 0, 5), item), "") // The data is absent without WITHDATA.
	return topRow{cells[1], cells[2], cells[3]}
}

// headerFixedWords counts the kind, the season, the period and the next reset, which come before a header's rules.
const headerFixedWords = 4

// level1Header returns the header of LB.DUMP for a sorted set that has no feature of level 2.
func level1Header(info boardInfo) []string {
	switch {
	case info.hasRules():
		state := []string{"BOARD", info.values["season"], "0", strconv.Itoa(info.number("next-reset"))}
		return append(state, info.rules("order", "ties", "keep", "cap", "reset", "tz", "archive")...)
	case info.isAscending() || info.hasTieOrder():
		return append([]string{"ARCHIVE", "0", "0", "0"}, info.rules("order", "ties")...)
	}
	return plainHeader()
}

func plainHeader() []string { return []string{"PLAIN", "0", "0", "0"} }
