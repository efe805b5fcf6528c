package main

import (
	"cmp"
	"context"
	"fmt"

	"rankd/engine/part"
)

// The recipe is how an application spreads a board by hand: it picks one of several keys by a hash of the member,
// and sends each command straight to the master that has the key.

// recipeKeys has key i on master i modulo masterCount.
var recipeKeys = func() (keys [boardParts]string) {
	for i := range keys {
		keys[i] = fmt.Sprint(boardKey, ":", i)
	}
	return keys
}()

func placeInRecipe(member []byte) (master int, key string) {
	i := part.Of(member, boardParts)
	return i % masterCount, recipeKeys[i]
}

// recipeMasters returns the processes in the order of placeInRecipe.
func (c *contender) recipeMasters() []*server { return append([]*server{c.server}, c.others...) }

// recipeBoards returns the players of each key.
func (c *contender) recipeBoards() (boards [boardParts][]player) {
	var name []byte
	for _, p := range c.board.arrivals {
		name = c.board.names.appendName(name[:0], int(p.id))
		i := part.Of(name, boardParts)
		boards[i] = append(boards[i], p)
	}
	return boards
}

func (c *contender) fillRecipe(ctx context.Context) error {
	for i, players := range c.recipeBoards() {
		generator := playerGenerator{
			name:  func(text []byte, n int) []byte { return c.board.names.appendName(text, int(players[n].id)) },
			score: func(n int) int { return int(players[n].score) },
		}
		if err := c.recipeMasters()[i%masterCount].fill(ctx, recipeKeys[i], generator, 0, len(players)); err != nil {
			return err
		}
	}
	return nil
}

func (c *contender) verifyRecipeScores(ctx context.Context) error {
	for i, players := range c.recipeBoards() {
		master, b := c.recipeMasters()[i%masterCount], board{names: c.board.names, arrivals: players}
		if err := cmp.Or(master.expectMembers(ctx, recipeKeys[i], len(players)), b.verifyScoresAt(ctx, master.client, recipeKeys[i])); err != nil {
			return err
		}
	}
	return nil
}

func recipeIncrementCallers(c *contender, l partsLoad) (callers []*caller, perBatch int) {
	return c.routedCallers(l, placeInRecipe), l.pipeline
}

// callersOfAllMasters returns callers that each have a connection to every master. Together they have as many
// connections and as many operations in flight as rankd's. A single client needs three connections.
func callersOfAllMasters(c *contender, l partsLoad, newDialogue func(perBatch int) dialogue) (callers []*caller, perBatch int) {
	count := max(1, l.connections/masterCount)
	perBatch = l.pipeline * l.connections / count
	for range count {
		callers = append(callers, &caller{dialogue: newDialogue(perBatch), ports: c.ports})
	}
	return callers, perBatch
}

// A recipeRanks reads the scores in one round, and counts the higher scores of every key in the next. So players
// with one score share a rank, which is less than rankd works out.
type recipeRanks struct {
	*contender
	ids, masters []int
	isCounting   bool
	bound        []byte
}

func recipeRankCallers(c *contender, l partsLoad) ([]*caller, int) {
	return callersOfAllMasters(c, l, func(perBatch int) dialogue {
		return &recipeRanks{contender: c, ids: make([]int, perBatch), masters: make([]int, perBatch)}
	})
}

func (d *recipeRanks) begin(links []*link) {
	for i := range d.ids {
		d.ids[i] = d.drawPlayer()
		master, key := placeInRecipe(d.drawnName)
		d.masters[i] = master
		links[master].command("ZSCORE", key, 1).bytes(d.drawnName)
	}
}

func (d *recipeRanks) resume(links []*link) error {
	d.isCounting = !d.isCounting
	if d.isCounting {
		for _, master := range d.masters {
			d.bound = append(append(d.bound[:0], '('), links[master].replies.next()...)
			for i, key := range recipeKeys {
				links[i%masterCount].command("ZCOUNT", key, 2).bytes(d.bound).text("+inf")
			}
		}
		return nil
	}
	sampled := d.pickSample(len(d.ids))
	for n, id := range d.ids {
		ahead := 0
		for i := range recipeKeys {
			ahead += links[i%masterCount].replies.number()
		}
		if n == sampled {
			d.claims = append(d.claims, claim{id: id, ahead: ahead, sharesRank: true})
		}
	}
	return cmp.Or(links[0].replies.err, links[1].replies.err, links[2].replies.err)
}

// A recipeTops reads the top 100 of every key, and merges them.
type recipeTops struct {
	*contender
	perBatch int
	merged   []listedRow
}

func recipeTopCallers(c *contender, l partsLoad) ([]*caller, int) {
	return callersOfAllMasters(c, l, func(perBatch int) dialogue { return &recipeTops{contender: c, perBatch: perBatch} })
}

func (d *recipeTops) begin(links []*link) {
	for range d.perBatch {
		for i, key := range recipeKeys {
			askRows(links[i%masterCount], key, 0)
		}
	}
}

func (d *recipeTops) resume(links []*link) error {
	sampled := d.pickSample(d.perBatch)
	for n := range d.perBatch {
		err := d.merge(links)
		if err == nil && n == sampled {
			err = d.claimPage(0, d.merged)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// merge parses only the rows that it needs, so that the client takes little of the cores from the servers.
func (d *recipeTops) merge(links []*link) (err error) {
	var lists [boardParts]replyReader
	var heads [boardParts]listedRow // A list that has ended has no name here.
	advance := func(i int) {
		heads[i] = listedRow{}
		if len(lists[i].data) > 0 {
			heads[i] = listedRow{lists[i].next(), lists[i].number()}
			err = cmp.Or(err, lists[i].err)
		}
	}
	for i := range lists {
		lists[i] = links[i%masterCount].replies.takeArray()
		lists[i].next()
		advance(i)
	}
	for d.merged = d.merged[:0]; len(d.merged) < topMembers; {
		best := 0
		for i := range heads {
			if compareRows(heads[i], heads[best]) > 0 {
				best = i
			}
		}
		if heads[best].name == nil {
			break
		}
		d.merged = append(d.merged, heads[best])
		advance(best)
	}
	return err
}
