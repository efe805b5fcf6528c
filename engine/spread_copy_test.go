package engine

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"rankd/engine/internal/board"
	"rankd/engine/internal/command"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
	"rankd/engine/resp"
	"rankd/engine/slot"
)

// copiedBoard spreads the board b over three groups. The board {b}twin gets the same writes, and stays ordinary.
type copiedBoard struct {
	t       *testing.T
	random  *rand.Rand
	groups  []sharedGroup // the first is the home, and the second has the head
	layout  *part.Layout
	members int
	delayed []Call
}

const copiedName, copiedTwin = "b", "{b}twin"

func newCopiedBoard(t *testing.T, seed uint64, boardRules string, members int) *copiedBoard {
	b := &copiedBoard{t: t, random: rand.New(rand.NewPCG(seed, 0)), members: members, layout: &part.Layout{ID: 7}}
	owners := map[string]string{copiedName: "g2"}
	for i, tag := range []string{"p", "q", "r", "s"} {
		b.layout.Slots, owners[tag] = append(b.layout.Slots, uint16(slot.Of([]byte(tag)))), fmt.Sprint("g", i%3+1)
	}
	for _, name := range []string{"g1", "g2", "g3"} {
		g := sharedGroup{newClient(t, tinyLayout()), name}
		g.time = 1000
		g.upgrade()
		g.mustLog(StartGroupCall("installation", name, name == "g1", 0, 0))
		for key, owner := range owners {
			g.giveSlot(key, owner)
		}
		b.groups = append(b.groups, g)
		g.follow(b.groups[0])
	}
	b.head().runAll(fmt.Sprintf("LB.CREATE b %s; LB.CREATE {b}twin %[1]s", boardRules))
	for range members {
		b.submit()
	}
	layout, _ := b.layout.AppendBinary(nil) // It never fails.
	b.head().mustLog(markCopyingCommand.call([]byte(copiedName), layout))
	return b
}

var markCopyingCommand = control("test.copying", 3, command.Upkeep, func(x *executor, args [][]byte) error {
	key, layout := x.ctx.Space.Find(0, args[1]), new(part.Layout)
	err := layout.UnmarshalBinary(args[2])
	sets.SetSpread(&key, &rules.Spread{Layout: layout, Phase: rules.Copying})
	x.ctx.Out.OK()
	return err
})

func (b *copiedBoard) head() sharedGroup { return b.groups[1] }

func (b *copiedBoard) member() string { return fmt.Sprint("m", b.random.IntN(b.members+1)) }

// write runs a command on the board, and on its twin unless the board has refused it.
func (b *copiedBoard) write(format string) {
	if b.head().run(fmt.Sprintf(format, copiedName)).marker != '-' {
		b.head().run(fmt.Sprintf(format, copiedTwin))
	}
}

func (b *copiedBoard) submit() {
	score := fmt.Sprint(b.random.IntN(6))
	if key := b.head().engine.space.Find(0, []byte(copiedName)); sets.Config(&key).Format.Len > 0 {
		score += fmt.Sprint(",", b.random.IntN(3))
	}
	b.write("LB.SUBMIT %s " + b.member() + " " + score + []string{"", " DATA x", " DATA yy"}[b.random.IntN(3)])
}

// stir makes a few changes. Each group hears of the shared ones when it likes.
func (b *copiedBoard) stir() {
	for range b.random.IntN(4) {
		switch choice, g := b.random.IntN(16), b.groups[b.random.IntN(len(b.groups))]; {
		case choice < 5:
			b.submit()
		case choice == 5:
			b.write("ZREM %s " + b.member())
		case choice == 6:
			b.write("ZREMRANGEBYRANK %s 1 2")
		case choice < 9:
			b.groups[0].order(fmt.Sprintf([]string{"LB.BAN %s", "LB.UNBAN %s", "LB.ERASE %s", "LB.ERASE %s MATCH other"}[b.random.IntN(4)], b.member()))
		case choice == 9:
			g.mustLog(TrimSharedCall(min(b.groups[1].engine.SharedState().Number, b.groups[2].engine.SharedState().Number)))
		case choice == 10 && len(b.delayed) > 0:
			b.send(b.delayed[b.random.IntN(len(b.delayed))])
		default:
			g.follow(b.groups[0])
		}
	}
}

func (b *copiedBoard) send(call Call) []byte {
	request := &Request{Calls: []Call{call}, Out: &resp.Writer{LimitBytes: 1 << 20}}
	for _, g := range b.groups {
		if g.engine.Slots().Serves(call.Slot()) {
			g.logOwnRequest(request)
		}
	}
	return request.Out.Buffer
}

func (c *client) logOwnRequest(request *Request) {
	c.apply(c.prepare(&Batch{Requests: []*Request{request}, Time: c.time}))
}

// round loses some calls and some replies if isRough is set. Any call may arrive again later.
func (b *copiedBoard) round(rows *RowCopy, isRough bool) error {
	calls, err := rows.Round()
	if err != nil {
		return err
	}
	replies := make([][]byte, len(calls))
	for i, call := range calls {
		replies[i] = []byte("-UNKNOWN lost\r\n")
		switch fate := b.random.IntN(24); {
		case !isRough || fate > 3:
			replies[i] = b.send(call)
		case fate == 0:
			b.send(call)
		case fate == 1:
			b.stir()
		}
		b.delayed = append(b.delayed, call)
	}
	return rows.Confirm(replies)
}

func (b *copiedBoard) begin() *RowCopy {
	rows, err := b.head().engine.StartRowCopy([]byte(copiedName))
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(rows.Close)
	rows.limits = copyLimits{changedRows: 6, walkedRows: 5, roundBytes: 1 << 10, journalBytes: 1 << 20}
	b.head().mustLog(rows.Begin())
	return rows
}

// spread returns the rows that the head had just before the commit.
func (b *copiedBoard) spread() (last map[string]board.Entry) {
	rows := b.begin()
	for range 5000 {
		b.stir()
		unwalked, changed, err := rows.Left()
		if err == nil && unwalked+changed < 4 {
			b.send([]Call{rows.Freeze(), rows.Freeze(), rows.Thaw()}[b.random.IntN(3)])
		}
		err = b.round(rows, true)
		if errors.Is(err, errCopyDiffers) {
			b.t.Fatal(err)
		} else if err != nil && strings.HasPrefix(err.Error(), "RESTART") {
			rows = b.begin()
		} else if err == nil && rows.IsComplete() {
			b.stir()
			last = b.rows(b.head(), []byte(copiedName))
			if string(b.send(rows.Commit())) == "+OK\r\n" {
				return last
			}
		}
	}
	b.t.Fatal("the copy does not end")
	return nil
}

// rows marks the names of hidden rows.
func (b *copiedBoard) rows(g sharedGroup, name []byte) map[string]board.Entry {
	key, rows := g.engine.space.Find(0, name), map[string]board.Entry{}
	for entry := range sets.Board(&key).All() {
		rows[string(entry.Member)] = entry.Clone()
	}
	for entry := range sets.Hidden(&key).All() {
		rows["hidden "+string(entry.Member)] = entry.Clone()
	}
	return rows
}

func (b *copiedBoard) rowsOfParts() map[string]board.Entry {
	all := map[string]board.Entry{}
	for i := range b.layout.Slots {
		rows := b.rows(b.groups[i%3], b.layout.Key([]byte(copiedName), i))
		for name, entry := range rows {
			if part.Of(entry.Member, len(b.layout.Slots)) != i {
				b.t.Fatalf("%s is in part %d", name, i)
			}
		}
		maps.Copy(all, rows)
	}
	return all
}

func TestSpreadCopyGivesThePartsTheRowsOfABoardThatKeepsChanging(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			boardRules := []string{"KEEP SUM", "KEEP LATEST TIES FIRST ORDER ASC", "KEEP LATEST FIELDS 2 a DESC b ASC"}[seed%3]
			b := newCopiedBoard(t, seed, boardRules, []int{0, 3, 12, 60}[seed%4])
			last := b.spread()
			for range 3 {
				b.send(b.delayed[b.random.IntN(len(b.delayed))])
			}
			for _, g := range b.groups {
				g.follow(b.groups[0])
				g.engine.Sweep(g.logOwn)
				g.expectReplayAgrees()
			}
			got, want := b.rowsOfParts(), b.rows(b.head(), []byte(copiedTwin))
			if !maps.EqualFunc(got, want, func(x, y board.Entry) bool { return x.Score == y.Score && string(x.Detail) == string(y.Detail) }) {
				t.Fatalf("the parts have\n%v\nwant\n%v", got, want)
			}
			for name, entry := range last {
				if copied, found := got[name]; found && copied.Tie != entry.Tie {
					t.Fatalf("%s has the tie %d, want %d", name, copied.Tie, entry.Tie)
				}
			}
			if left := b.rows(b.head(), []byte(copiedName)); len(left) > 0 {
				t.Fatalf("the head keeps %v", left)
			}
		})
	}
}

func TestSpreadCopyStartsAgainWhenItCannotFollowTheBoard(t *testing.T) {
	for _, test := range []struct {
		change string
		want   error
	}{
		{"LB.ROTATE b", errCopyReplaced},
		{"LB.ALTER b KEEP LATEST", errCopyReplaced},
		{"ZREMRANGEBYRANK b 0 -2", errCopyReplaced},
		{"ZADD b -1 first -2 second -3 third", errCopyOverrun},
	} {
		b := newCopiedBoard(t, 1, "KEEP SUM", 60)
		rows := b.begin()
		rows.limits.journalBytes = 1
		if err := b.round(rows, false); err != nil {
			t.Fatal(err)
		}
		b.head().runAll(test.change)
		if err := b.round(rows, false); !errors.Is(err, test.want) {
			t.Errorf("after %s the copy gives %v, want %v", test.change, err, test.want)
		}
	}
}

func TestSpreadCopyNoticesAPartThatHasLostRows(t *testing.T) {
	b := newCopiedBoard(t, 1, "KEEP SUM", 60)
	rows := b.begin()
	err := b.round(rows, false)
	b.groups[2].runAll("FLUSHALL")
	b.send(rows.Freeze())
	for err == nil && !rows.IsComplete() {
		err = b.round(rows, false)
	}
	if fmt.Sprint(err) != errPartLost.Error() {
		t.Fatalf("the copy gives %v, want %v", err, errPartLost)
	}
}

func TestSpreadCopyAppliesAnErasureExactlyOnce(t *testing.T) {
	for _, isHeadFirst := range []bool{true, false} {
		b := newCopiedBoard(t, 1, "KEEP SUM", 0)
		name := "m"
		for part.Of([]byte(name), len(b.layout.Slots)) != 2 {
			name += "m"
		}
		home, target, rows := b.groups[0], b.groups[2], b.begin()
		b.head().runAll("ZADD b 1 " + name)
		home.order("LB.ERASE " + name)
		if isHeadFirst {
			b.head().follow(home)
			b.head().runAll("ZADD b 2 " + name)
			if err := b.round(rows, false); fmt.Sprint(err) != errStageBehind.Error() {
				t.Fatalf("a group that lacks the erasure gives %v", err)
			}
		}
		target.follow(home)
		b.send(rows.Freeze())
		if err := b.round(rows, false); err != nil || !rows.IsComplete() {
			t.Fatalf("the last round gives %v", err)
		}
		b.head().mustLog(rows.Commit())
		if got := b.rowsOfParts(); isHeadFirst && got[name].Score != 2 || !isHeadFirst && len(got) > 0 {
			t.Errorf("with the head first: %v, the parts have %v", isHeadFirst, got)
		}
	}
}
