package tool

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// boardTransfer is the state of a sorted set that is being copied from another rankd.
type boardTransfer struct {
	*transfer
	info       boardInfo // of the source, when the copy started
	isArchive  bool      // a board of the source lists it
	header     []string  // as in LB.DUMP; nil before the first piece
	rowsCopied int
	// creation is the command that gives the rules to a target of level 1.
	creation *redis.Cmd
	// spread is nil unless the source's board is spread and the target is sharded.
	spread *spreadStaging
}

// rowsFitting estimates how many rows have a size. It returns at least 1.
func (b *boardTransfer) rowsFitting(sizeBytes int) int {
	return max(1, sizeBytes/(b.info.number("memory")/max(1, b.info.rowsWithHidden())+1))
}

// pickForRedis returns the sorted sets of rankd that a Redis can hold, and says what they lose.
func (m *migration) pickForRedis(ctx context.Context, page []*transfer) (wanted []*transfer, err error) {
	boards, err := m.describe(ctx, page)
	for _, b := range boards {
		switch {
		case b.info.fieldCount() > 0:
			m.report(&m.refused, "refused", b.key, "its scores have FIELDS, and this server is not rankd; leave it out with --exclude")
			continue
		case b.info.number("size") == 0:
			m.report(&m.skipped, "skipped", b.key, "it has no members, and only rankd keeps an empty board")
			continue
		case b.info.hasRules() || b.info.hasTieOrder():
			m.say("changed", b.key, "it loses its rules, and its ties are ordered by name")
		}
		if hidden := b.info.number("banned"); hidden > 0 {
			m.say("changed", b.key, fmt.Sprintf("it loses the %d rows of banned members", hidden))
		}
		wanted = append(wanted, b.transfer)
	}
	return wanted, err
}

// copyUnlinked copies the sorted sets that have nothing to do with archives, and postpones the others.
func (m *migration) copyUnlinked(ctx context.Context, page []*transfer, advance func(int)) error {
	boards, err := m.describe(ctx, page)
	if err != nil {
		return err
	}
	var unlinked []*boardTransfer
	for _, b := range boards {
		switch {
		case len(b.info.archives) > 0:
			m.owners = append(m.owners, b.transfer)
			for _, name := range b.info.archives {
				m.listed[name] = true
			}
		case !b.info.hasRules() && archiveName.MatchString(b.key):
			m.archives = append(m.archives, b.transfer)
		default:
			unlinked = append(unlinked, b)
		}
	}
	return m.copyBoards(ctx, unlinked, advance)
}

// copyPostponed copies the archives before their boards, so that each board appears with its whole list.
// The archives have waited for the end of the scan, because at level 1 only a board's list tells what they are.
func (m *migration) copyPostponed(ctx context.Context) error {
	bar := newProgress("copying", -1, false)
	defer clearProgress(bar)
	for _, postponed := range [][]*transfer{m.archives, m.owners} {
		for page := range slices.Chunk(postponed, keysPerPage) {
			boards, err := m.describe(ctx, page)
			if err == nil {
				err = m.copyBoards(ctx, boards, func(n int) { _ = bar.Add(n) })
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *migration) describe(ctx context.Context, page []*transfer) (boards []*boardTransfer, err error) {
	pipeline := m.source.Pipeline()
	for _, t := range page {
		pipeline.Do(ctx, "LB.INFO", t.key)
	}
	replies, _ := pipeline.Exec(ctx) // Each reply carries its own error.
	for i, t := range page {
		info, err := parseInfo(replies[i].(*redis.Cmd))
		switch {
		case err != nil && !isWrongType(err):
			return nil, err
		case !info.exists():
			m.report(&m.skipped, "skipped", t.key, reasonVanished)
		default:
			boards = append(boards, &boardTransfer{transfer: t, info: info, isArchive: m.listed[t.key]})
		}
	}
	return boards, nil
}

// copyBoards works in rounds, as copyPage does.
func (m *migration) copyBoards(ctx context.Context, boards []*boardTransfer, advance func(int)) (err error) {
	var staged []string
	for _, b := range boards {
		b.staging = newStagingKey(m.names.of(b.key))
		staged = append(staged, b.stagingKeys()...)
	}
	for len(boards) > 0 && err == nil {
		boards, err = m.copyBoardPieces(ctx, boards, advance)
	}
	if err != nil {
		m.target.Del(context.WithoutCancel(ctx), staged...)
	}
	return err
}

// copyBoardPieces copies the next piece of each sorted set, and returns those that have more pieces.
func (m *migration) copyBoardPieces(ctx context.Context, boards []*boardTransfer, advance func(int)) (unfinished []*boardTransfer, err error) {
	reads, writes := m.source.Pipeline(), m.target.Pipeline()
	var readers []func() (piece, error)
	for _, b := range boards {
		readers = append(readers, m.askForPiece(ctx, reads, b, min(itemsPerRound/len(boards)+1, b.rowsFitting(roundBytes/len(boards)))))
	}
	_, _ = reads.Exec(ctx) // Each reply carries its own error.
	var staged []*boardTransfer
	for i, b := range boards {
		p, err := readers[i]()
		if err != nil && !isWrongType(err) {
			return nil, fmt.Errorf("%q: %w", b.key, err)
		}
		if !m.acceptPiece(b, p) {
			writes.Del(ctx, b.stagingKeys()...)
			continue
		}
		switch {
		case b.info.isSpread() && m.target.isSharded():
			if err := b.stageSpread(ctx, m.target.Client, writes, p); err != nil {
				return nil, fmt.Errorf("%q: %w", b.key, err)
			}
		case m.target.level >= dumpLevel:
			b.stage(ctx, writes, p)
		default:
			b.stageAtLevel1(ctx, writes, p)
		}
		advance(p.len())
		staged = append(staged, b)
	}
	return m.finishRound(ctx, writes, staged)
}

// acceptPiece advances the transfer, or else reports why it has to end.
func (m *migration) acceptPiece(b *boardTransfer, p piece) bool {
	if len(p.header) > 0 && p.header[0] == "PLAIN" && b.isArchive {
		p.header[0] = "ARCHIVE"
	}
	switch feature := b.level2Feature(p); {
	case p.header == nil:
		m.report(&m.skipped, "skipped", b.key, reasonVanished)
	case b.header != nil && !slices.Equal(p.header, b.header), p.header[1] != strconv.Itoa(b.info.number("season")):
		m.report(&m.differing, "missed", b.key, "its season ended or its rules changed during the copy")
	case m.target.level < dumpLevel && feature != "":
		m.report(&m.refused, "refused", b.key, "it has "+feature+", and this server is at feature level 1")
	default:
		b.header, b.cursor, b.rowsCopied = p.header, p.cursor, b.rowsCopied+p.len()
		return true
	}
	return false
}

func (b *boardTransfer) stage(ctx context.Context, writes redis.Pipeliner, p piece) {
	if p.len() > 0 || !b.filled && b.info.hasRules() {
		writes.Do(ctx, stageCommand(b.staging, !b.filled, p.rows, b.header)...)
		writes.Expire(ctx, b.staging, stagingLifetime)
		b.filled = true
	}
}

func (b *boardTransfer) stageSpread(ctx context.Context, target *redis.Client, writes redis.Pipeliner, p piece) (err error) {
	if b.spread == nil {
		b.spread, err = startSpreadStaging(ctx, target, b.staging, b.header, "PARTS", b.info.values["parts"])
		b.filled, b.isSpread = true, true
	}
	if err == nil {
		b.spread.add(ctx, writes, p.rows)
	}
	return err
}

// finishRound sends the writes, and moves the complete sorted sets into place only if all of the writes have succeeded.
func (m *migration) finishRound(ctx context.Context, writes redis.Pipeliner, staged []*boardTransfer) (unfinished []*boardTransfer, err error) {
	replies, _ := writes.Exec(ctx) // Each reply carries its own error.
	var finished []*transfer
	for _, b := range staged {
		switch {
		case b.creation != nil && isReply(b.creation.Err()):
			m.report(&m.refused, "refused", b.key, "this server does not take its rules: "+b.creation.Err().Error())
			m.target.Del(ctx, b.stagingKeys()...)
			b.creation.SetErr(nil)
		case b.cursor != "0":
			unfinished = append(unfinished, b)
		case b.filled:
			m.planMove(b)
			finished = append(finished, b.transfer)
		}
	}
	for _, reply := range replies {
		err = cmp.Or(err, reply.Err())
	}
	if err != nil {
		return nil, err
	}
	return unfinished, m.moveIntoPlace(ctx, finished)
}

// planMove lists only the archives that this import has copied, because the board would one day delete any other key of that name.
func (m *migration) planMove(b *boardTransfer) {
	if m.target.level < dumpLevel {
		if b.info.number("season") > 1 || len(b.info.archives) > 0 {
			m.say("changed", b.key, "at feature level 1 its season cannot be set, and it does not list or prune its earlier archives")
		}
		return
	}
	if b.info.isSpread() && !b.isSpread {
		m.say("changed", b.key, "it arrives in one piece, because this server is not sharded")
	}
	var archives []string
	for _, name := range b.info.archives {
		if m.copied[maphash.String(m.seed, name)] {
			archives = append(archives, m.names.of(name))
		} else {
			m.say("changed", b.key, fmt.Sprintf("it does not list its archive %q, which was not copied", name))
		}
	}
	mode := "NX"
	if m.replaces {
		mode = "REPLACE"
	}
	b.move = slices.Concat([]string{"LB.RESTORE", b.staging, m.names.of(b.key), mode, strconv.Itoa(len(archives))}, archives, b.header)
}
