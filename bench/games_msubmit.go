package main

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// multiSubmitScript does the job of LB.MSUBMIT. Its keys are a KEEP BEST board, three KEEP SUM boards and the
// token. Its arguments are a member and a score for each board.
const multiSubmitScript = `local stored = redis.call('GET', KEYS[5])
if stored then return cmsgpack.unpack(stored) end
local rows = {}
for i = 1, 4 do
  local key, member, score, changed = KEYS[i], ARGV[2 * i - 1], ARGV[2 * i], 1
  local before = redis.call('ZREVRANK', key, member)
  if i == 1 then changed = redis.call('ZADD', key, 'GT', 'CH', score, member) else redis.call('ZINCRBY', key, score, member) end
  local now = redis.call('ZREVRANK', key, member, 'WITHSCORE')
  rows[i] = {'score', now[2], 'rank', now[1] + 1, 'previous-rank', before and before + 1, 'changed', changed}
end
redis.call('SET', KEYS[5], cmsgpack.pack(rows), 'EX', ` + tokenSeconds + `)
return rows`

var multiSubmitDigest = redis.NewScript(multiSubmitScript).Hash()

type gameBoard struct {
	key, keep string
	members   int
}

// gameBoards are the boards that the result of one match goes to.
type gameBoards struct {
	names  *nameKind
	boards [4]gameBoard
}

// newGameBoards gives the small boards KEEP SUM. Under KEEP BEST, their rows would soon stop changing.
func newGameBoards(names *nameKind, members int) gameBoards {
	return gameBoards{names, [...]gameBoard{
		{"all-time", "BEST", members},
		{"weekly", "SUM", max(1, members/10)},
		{"country", "SUM", max(1, members/100)},
		{"guild", "SUM", 50},
	}}
}

// row returns what request n submits to a board. Each board draws from its own members, so it keeps its size.
func (b gameBoards) row(n, board int) (member string, score int) {
	const maxPoints = 1000
	draw, target := drawFor(n*len(b.boards)+board), b.boards[board]
	member = b.names.of(draw(target.members))
	if target.keep == "BEST" {
		return member, draw(target.members)
	}
	return member, 1 + draw(maxPoints)
}

func (b gameBoards) withoutToken(n int) []string {
	args := append(make([]string, 0, 16), "LB.MSUBMIT", "4")
	for i, board := range b.boards {
		member, score := b.row(n, i)
		args = append(args, board.key, member, strconv.Itoa(score))
	}
	return args
}

func (b gameBoards) multiSubmit(n int) []string {
	return append(b.withoutToken(n), "ID", uuidNames.of(n))
}

func (b gameBoards) scriptCall(n int) []string {
	args := append(make([]string, 0, 16), "EVALSHA", multiSubmitDigest, "5")
	for _, board := range b.boards {
		args = append(args, board.key)
	}
	args = append(args, "token:"+uuidNames.of(n))
	for i := range b.boards {
		member, score := b.row(n, i)
		args = append(args, member, strconv.Itoa(score))
	}
	return args
}

func (b gameBoards) load(ctx context.Context, s *server, isRankd bool) (err error) {
	if !isRankd {
		err = s.client.ScriptLoad(ctx, multiSubmitScript).Err()
	}
	for _, board := range b.boards {
		if isRankd {
			err = cmp.Or(err, s.call(ctx, "LB.CREATE", board.key, "KEEP", board.keep).Err())
		}
		err = cmp.Or(err, s.fill(ctx, board.key, playerGenerator{b.names.appendName, scattered(board.members)}, 0, board.members))
	}
	return err
}

// verify checks the boards' sizes, and that the guild board has counted every request exactly once.
func (b gameBoards) verify(ctx context.Context, s *server, requestCounts ...int) error {
	last := len(b.boards) - 1
	guild, missing := b.boards[last], 0
	for id := range guild.members {
		missing += scattered(guild.members)(id)
	}
	for _, requests := range requestCounts {
		for n := range requests {
			_, points := b.row(n, last)
			missing += points
		}
	}
	rows, err := s.client.ZRangeWithScores(ctx, guild.key, 0, -1).Result()
	for _, row := range rows {
		missing -= int(row.Score)
	}
	if err == nil && missing != 0 {
		return fmt.Errorf("the guild board lacks %d of the points that were sent", missing)
	}
	for _, board := range b.boards {
		err = cmp.Or(err, s.expectMembers(ctx, board.key, board.members))
	}
	return err
}

// verifyAgreement checks that all servers give the same reply to a request, and again to its resend.
func verifyAgreement(ctx context.Context, servers []*server, streams map[*server]*requestStream) error {
	for range sampledReplies {
		var first *redis.Cmd
		for _, s := range servers {
			request := streams[s].next()
			for range 2 {
				got := s.call(ctx, request...)
				first = cmp.Or(first, got)
				if got.Err() != nil || !reflect.DeepEqual(got.Val(), first.Val()) {
					return s.explain(fmt.Errorf("got %v, after %v", got, first))
				}
			}
		}
	}
	return nil
}

func (g gameRun) compareMultiSubmit(ctx context.Context) error {
	boards := newGameBoards(g.names, g.members)
	return g.withServers(ctx, g.servers, func(servers []*server) error {
		rankd := servers[0]
		streams := map[*server]*requestStream{rankd: {request: boards.multiSubmit}}
		for _, s := range servers[1:] {
			streams[s] = &requestStream{request: boards.scriptCall}
		}
		err := onEach(servers, func(s *server) error { return boards.load(ctx, s, s == rankd) })
		if err := cmp.Or(err, verifyAgreement(ctx, servers, streams)); err != nil {
			return err
		}
		warmUp := g.members / 100
		if err := cmp.Or(rankd.sendEach(ctx, warmUp, boards.withoutToken), g.weighTokens(ctx, rankd, "LB.MSUBMIT", streams[rankd])); err != nil {
			return rankd.explain(err)
		}
		for _, w := range []workload{
			{name: "four-board LB.MSUBMIT, pipeline 32", pipeline: 32, connections: 50, streams: streams},
			{name: "four-board LB.MSUBMIT, no pipeline", pipeline: 1, connections: 50, streams: streams},
		} {
			if err := g.compareWithPeers(ctx, servers, w); err != nil {
				return err
			}
		}
		return onEach(servers, func(s *server) error {
			if s == rankd {
				return boards.verify(ctx, s, streams[s].sent, warmUp)
			}
			return boards.verify(ctx, s, streams[s].sent)
		})
	})
}

func (g gameRun) compareWithPeers(ctx context.Context, servers []*server, w workload) error {
	c := comparison{bench: g.bench, servers: servers}
	results := c.emptyResults()
	if err := c.runRounds(ctx, w, results); err != nil {
		return err
	}
	for _, r := range results {
		g.note(w.name+": "+r.server, r.summarize(w).median.String())
	}
	if len(results) > 1 {
		g.note(w.name+": rankd / better peer", fmt.Sprintf("%.2fx", speedRatio(w, results[0], results[1:]).ratio))
	}
	return nil
}
