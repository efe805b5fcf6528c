package e2e

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
)

const cappedBoardScript = `redis.call('ZADD', KEYS[1], ARGV[1], ARGV[2])
local excess = redis.call('ZCARD', KEYS[1]) - tonumber(ARGV[3])
if excess > 0 then redis.call('ZREMRANGEBYRANK', KEYS[1], 0, excess - 1) end
return redis.call('ZCARD', KEYS[1])`

// expectResult checks a client library's result by its printed form.
func expectResult[T any](t *testing.T, want string) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		must(t, err)
		if fmt.Sprint(got) != want {
			t.Fatalf("got %v, want %s", got, want)
		}
	}
}

func TestGoRedis(t *testing.T) {
	ctx, client := t.Context(), redis.NewClient(&redis.Options{Addr: start(t, t.TempDir()).address()})
	defer func() { must(t, client.Close()) }()

	_, err := client.TxPipelined(ctx, func(tx redis.Pipeliner) error {
		tx.ZAdd(ctx, "board", redis.Z{Score: 1.5, Member: "ada"}, redis.Z{Score: 3, Member: "grace"})
		tx.HSet(ctx, "player:ada", "level", 7)
		tx.Expire(ctx, "board", time.Hour)
		return nil
	})
	must(t, err)
	expectResult[[]redis.Z](t, "[{3 grace} {1.5 ada}]")(client.ZRevRangeWithScores(ctx, "board", 0, 99).Result())
	expectResult[redis.RankScore](t, "{1 1.5}")(client.ZRevRankWithScore(ctx, "board", "ada").Result())
	expectResult[map[string]string](t, "map[level:7]")(client.HGetAll(ctx, "player:ada").Result())
	expectResult[int](t, "2")(redis.NewScript(cappedBoardScript).Run(ctx, client, []string{"board"}, 9, "linus", 2).Int())
	expectResult[*redis.ZWithKey](t, "&{{9 linus} board}")(client.BZPopMax(ctx, time.Second, "board").Result())
	must(t, client.Command(ctx).Err())

	news := client.Subscribe(ctx, "news")
	expectResult[any](t, "subscribe: news")(news.Receive(ctx))
	expectResult[int64](t, "1")(client.Publish(ctx, "news", "hello").Result())
	expectResult[*redis.Message](t, "Message<news: hello>")(news.ReceiveMessage(ctx))
	must(t, news.Close())

	var racers sync.WaitGroup
	for range 4 {
		racers.Go(func() {
			for done := 0; done < 25; {
				err := client.Watch(ctx, func(tx *redis.Tx) error {
					n, _ := tx.Get(ctx, "counter").Int()
					_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Set(ctx, "counter", n+1, 0).Err() })
					return err
				}, "counter")
				done += oneIf(err == nil)
				if err != nil && !errors.Is(err, redis.TxFailedErr) {
					t.Error(err)
					return
				}
			}
		})
	}
	racers.Wait()
	expectResult[int](t, "100")(client.Get(ctx, "counter").Int())
}

func TestRueidisCachesTheTopAndNeverKeepsItStale(t *testing.T) {
	p := start(t, t.TempDir())
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{p.address()}})
	must(t, err)
	defer client.Close()
	top := func() rueidis.RedisResult {
		return client.DoCache(t.Context(), client.B().Zrevrange().Key("board").Start(0).Stop(99).Withscores().Cache(), time.Hour)
	}
	submit := rueidis.NewLuaScript(cappedBoardScript)
	expectResult[int64](t, "1")(submit.Exec(t.Context(), client, []string{"board"}, []string{"0", "ada", "100"}).AsInt64())
	writer := p.connect()
	for score := 1; score <= 50; score++ {
		eventually(t, "the top is cached", func() bool { return top().IsCacheHit() })
		writer.do("ZINCRBY board 1 ada")
		eventually(t, "the cache shows the write", func() bool {
			rows, err := top().AsZScores()
			must(t, err)
			return rows[0].Score == float64(score)
		})
	}
}
