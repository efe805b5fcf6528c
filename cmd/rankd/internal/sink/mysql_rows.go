package sink

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"
)

// InnoDB allows 3,072 bytes for the whole primary key.
const (
	maxBoardBytes, maxMemberBytes = 512, 2048

	columnNames       = "db, board, season, member, score, exact_score, tie, data, version"
	columnDefinitions = `db TINYINT NOT NULL, board VARBINARY(512) NOT NULL, season BIGINT NOT NULL, member VARBINARY(2048) NOT NULL,
		score DOUBLE NOT NULL, exact_score VARCHAR(96) CHARACTER SET ascii NOT NULL, tie BIGINT NOT NULL, data VARBINARY(4096) NOT NULL,
		version BIGINT NOT NULL, PRIMARY KEY (db, board, season, member)`
	ofOneBoard = "db = ? AND board = ? AND season = ?"
)

// rowWriter turns events into few statements.
type rowWriter struct {
	tx    *sql.Tx
	table string
	log   *slog.Logger
}

type boardID struct {
	db     int
	board  string
	season int
}

func (b boardID) arguments(more ...any) []any {
	return append([]any{b.db, []byte(b.board), b.season}, more...)
}

type rowChange struct {
	boardID
	*Event
	place int // in the batch
}

func (w *rowWriter) write(ctx context.Context, events []Event) error {
	changes := make([]rowChange, 0, len(events))
	for i := range events {
		change := rowChange{boardID{events[i].DB, events[i].Board(), events[i].Season}, &events[i], i}
		switch {
		case change.Type == typeSeason && change.Archive != "": // The rows keep their place.
		case len(change.board) > maxBoardBytes || len(change.Member) > maxMemberBytes:
			w.log.Warn("the table leaves out a row whose board or member has too long a name", "board", fmt.Sprintf("%.64s", change.board))
		case change.Type == typeSet || change.Type == typeRemove:
			changes = append(changes, change)
		default:
			if err := w.changeRows(ctx, changes); err != nil {
				return err
			}
			if err := w.deleteMany(ctx, change); err != nil {
				return err
			}
			changes = changes[:0]
		}
	}
	return w.changeRows(ctx, changes)
}

func (w *rowWriter) deleteMany(ctx context.Context, change rowChange) error {
	condition, arguments := ofOneBoard, change.arguments()
	if change.AllKeys {
		condition, arguments = "db = ?", arguments[:1]
	}
	switch change.Type {
	case typeSeason, typeDelete: // A scan may already have written the rows of a later board of this name.
		condition, arguments = condition+" AND version < ?", append(arguments, change.Version)
	case typeScanned: // A row from another server's feed may have a higher version.
		condition, arguments = condition+" AND version <> ?", append(arguments, change.Version)
	case typeErase:
		condition, arguments = condition+" AND SHA2(member, 256) = ?", append(arguments, change.Erased)
	default:
		return fmt.Errorf("the event type %q needs a newer version of this sink", change.Type)
	}
	_, err := w.tx.ExecContext(ctx, "DELETE FROM "+w.table+" WHERE "+condition, arguments...)
	return err
}

func compareRows(a, b rowChange) int {
	return cmp.Or(cmp.Compare(a.db, b.db), cmp.Compare(a.board, b.board), cmp.Compare(a.season, b.season), cmp.Compare(a.Member, b.Member))
}

// changeRows writes only the last change of each row, and in the order of the primary key, which is InnoDB's fastest.
func (w *rowWriter) changeRows(ctx context.Context, changes []rowChange) error {
	slices.SortFunc(changes, func(a, b rowChange) int { return cmp.Or(compareRows(a, b), cmp.Compare(b.place, a.place)) })
	changes = slices.CompactFunc(changes, func(a, b rowChange) bool { return compareRows(a, b) == 0 })
	for len(changes) > 0 {
		n := statementLen(changes)
		if err := w.changeSome(ctx, changes[:n]); err != nil {
			return err
		}
		changes = changes[n:]
	}
	return nil
}

// statementLen keeps a statement well within the smallest usual max_allowed_packet, which is 4 MiB.
func statementLen(changes []rowChange) (n int) {
	const maxRows, maxBytes = 1000, 512 << 10
	for sizeBytes := 0; n < min(len(changes), maxRows) && sizeBytes < maxBytes; n++ {
		sizeBytes += len(changes[n].board) + len(changes[n].Member) + len(changes[n].Data)
	}
	return n
}

// changeSome takes one statement for the removals, and one for the other rows.
func (w *rowWriter) changeSome(ctx context.Context, changes []rowChange) error {
	const setCells, removalCells = 9, 4
	var removals []any
	sets := make([]any, 0, setCells*len(changes))
	for _, change := range changes {
		if change.Type == typeRemove {
			removals = append(removals, change.arguments([]byte(change.Member))...)
		} else {
			sets = append(sets, change.db, []byte(change.board), change.season, []byte(change.Member),
				roundedScore(change.Score), change.Score, change.Tie, []byte(change.Data), change.Version)
		}
	}
	if len(removals) > 0 {
		conditions := strings.Repeat(" OR ("+ofOneBoard+" AND member = ?)", len(removals)/removalCells)
		if _, err := w.tx.ExecContext(ctx, "DELETE FROM "+w.table+" WHERE FALSE"+conditions, removals...); err != nil {
			return err
		}
	}
	if len(sets) == 0 {
		return nil
	}
	rows := strings.Repeat(",(?,?,?,?,?,?,?,?,?)", len(sets)/setCells)[1:]
	// REPLACE costs MySQL about a tenth less than INSERT with ON DUPLICATE KEY UPDATE.
	_, err := w.tx.ExecContext(ctx, "REPLACE INTO "+w.table+" ("+columnNames+") VALUES "+rows, sets...)
	return err
}

// roundedScore is the first field of a score, within the range of MySQL's DOUBLE, which has no infinity.
func roundedScore(score string) float64 {
	first, _, _ := strings.Cut(score, ",")
	number, _ := strconv.ParseFloat(first, 64) // The server has written the text.
	return min(max(number, -math.MaxFloat64), math.MaxFloat64)
}
