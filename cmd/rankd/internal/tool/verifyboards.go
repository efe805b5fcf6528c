package tool

// This file has what `rankd cluster status` and `verify` say of spread boards.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/groups"
	"rankd/engine"
)

// A board may be in a change, and a slot in a move, while the groups answer one after another. The leaders also
// collect leftover parts by themselves. So a finding counts only if it lasts for boardPatience.
const boardPatience = 3 * time.Second

func namesOfGroupsUp(status groups.Status) (names []string) {
	for _, g := range status.Groups {
		if g.Error == "" {
			names = append(names, g.Name)
		}
	}
	return names
}

// printSpreadings shows the boards that are being spread.
func printSpreadings(ctx context.Context, client *redis.Client, status groups.Status) {
	boards, err := surveyBoards(ctx, client, namesOfGroupsUp(status))
	if err != nil {
		fmt.Printf("Boards that are being spread cannot be shown: %v\n", err)
	}
	for _, b := range boards {
		if !b.isCopying() {
			continue
		}
		copied := 0
		for _, part := range b.parts {
			if part != nil && part.Attempt == b.head.Attempt {
				copied += part.Rows
			}
		}
		fmt.Printf("The board %q is being spread over %d parts: %d of %s copied.\n", b.name, len(b.parts), min(copied, b.head.Rows), countOf(b.head.Rows, "row"))
	}
}

// finding is like damage, but also reports parts that belong to no board.
func (b *surveyedBoard) finding(now int) string {
	switch {
	case b.head == nil:
		orphans := b.partsWhere(func(part *engine.SpreadKey) bool { return part != nil })
		return fmt.Sprintf("%s has no head, which leaves %s of %d orphaned; if another key has its name, rename that key and the head is rebuilt",
			b, describeParts(orphans), len(b.parts))
	case b.damage(now) != "":
		return b.describeDamage(now)
	}
	return ""
}

func verifyBoards(ctx context.Context, client *redis.Client) error {
	var suspects []*surveyedBoard
	for round, deadline := 0, time.Now().Add(boardPatience); ; round++ {
		status, err := askGroups(ctx, client)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(status.Groups, func(g groups.GroupStatus) bool { return g.Error != "" }); i >= 0 {
			return fmt.Errorf("the spread boards cannot be checked without %s", status.Groups[i].Name)
		}
		boards, err := surveyBoards(ctx, client, namesOfGroupsUp(status))
		if err != nil {
			return err
		}
		count, now := len(boards), int(time.Now().UnixMilli())
		suspects = slices.DeleteFunc(boards, func(b *surveyedBoard) bool {
			return b.finding(now) == "" || round > 0 && !slices.ContainsFunc(suspects, func(earlier *surveyedBoard) bool { return earlier.boardID == b.boardID })
		})
		switch {
		case len(suspects) == 0 && count > 0:
			fmt.Printf("No part is missing or orphaned, among those of %s.\n", countOf(count, "spread board"))
			return nil
		case len(suspects) == 0:
			return nil
		case time.Now().After(deadline) || !groups.Sleep(ctx, ownerPause):
			return reportBoards(suspects, now)
		}
	}
}

func reportBoards(boards []*surveyedBoard, now int) error {
	for _, b := range boards {
		fmt.Printf("Found: %s.\n", b.finding(now))
	}
	if len(boards) == 1 {
		return errors.New(boards[0].String() + " has missing, stale or orphan parts")
	}
	return fmt.Errorf("%d spread boards have missing, stale or orphan parts", len(boards))
}
