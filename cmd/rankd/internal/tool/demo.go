package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"

	"rankd/cmd/rankd/internal/rights"
)

// Demo returns the `rankd demo` subcommand.
func Demo() *cli.Command {
	return withConnection(&cli.Command{
		Name: "demo", Usage: "fill a running server with a simulated ladder, and keep it moving", Before: needArguments(0, 0),
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "players", Value: 100_000, Usage: "the `number` of players"},
			&cli.DurationFlag{Name: "duration", Usage: "how long to play, such as 30s", DefaultText: "until Ctrl-C"},
		},
	}, demo)
}

const demoLadder, demoHourly = "demo:ladder", "demo:hourly"

var (
	demoTraits  = strings.Fields("Swift Quiet Brave Lucky Iron Solar Misty Rapid Sly Bold Lunar Wild Amber Frosty Keen Nimble Stormy")
	demoAnimals = strings.Fields("Otter Falcon Lynx Badger Heron Viper Moose Gecko Raven Panda Orca Fox Mantis Bison Ibex Wren Yak Newt Crane")
)

func demoPlayer(n int) string {
	return fmt.Sprint(demoTraits[n%len(demoTraits)], demoAnimals[n%len(demoAnimals)], n/(len(demoTraits)*len(demoAnimals)))
}

// demoSkill puts the players on a bell curve, with the best first.
func demoSkill(n, players int) float64 {
	return 1500 + 300*math.Sqrt2*math.Erfinv(1-2*(float64(n)+0.5)/float64(players))
}

func demo(ctx context.Context, command *cli.Command, client *redis.Client) error {
	players := command.Int("players")
	if players < 1 {
		return errors.New("--players must be at least 1")
	}
	if err := fillDemo(ctx, client, players); err != nil {
		return err
	}
	fmt.Printf("%d players are playing on %s. %s\n", players, demoLadder, demoAdvice(ctx, client))
	if duration := command.Duration("duration"); duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, duration)
		defer cancel()
	}
	for ticks := time.Tick(20 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if err := playDemo(context.WithoutCancel(ctx), client, players); err != nil {
			return err
		}
	}
}

func demoAdvice(ctx context.Context, client *redis.Client) string {
	switch settings, err := client.ConfigGet(ctx, "http-*").Result(); {
	case rights.IsRefusal(err):
		return "Stop with Ctrl-C."
	case settings["http-addr"] == "":
		return "To watch, start the server with --http-addr. Stop with Ctrl-C."
	case settings["http-tls"] == "yes":
		return "Watch at https://" + settings["http-addr"] + ", and stop with Ctrl-C."
	default:
		return "Watch at http://" + settings["http-addr"] + ", and stop with Ctrl-C."
	}
}

func fillDemo(ctx context.Context, client *redis.Client, players int) error {
	const batch = 5000
	bar := newProgress("adding players", int64(players), false)
	defer clearProgress(bar)
	err := cmp.Or(client.Do(ctx, "LB.CREATE", demoLadder, "TIES", "FIRST", "KEEP", "LATEST").Err(),
		client.Do(ctx, "LB.CREATE", demoHourly, "KEEP", "SUM", "RESET", "@hourly", "ARCHIVE", 2).Err())
	for from := 0; from < players && err == nil; from += batch {
		var members []redis.Z
		for n := from; n < min(players, from+batch); n++ {
			members = append(members, redis.Z{Member: demoPlayer(n), Score: math.Round(demoSkill(n, players))})
		}
		err = cmp.Or(client.ZAdd(ctx, demoLadder, members...).Err(), bar.Add(len(members)))
	}
	return err
}

// playDemo submits ratings that vary randomly around each player's skill. The best players play a little
// more often, so that the top of the ladder moves.
func playDemo(ctx context.Context, client *redis.Client, players int) error {
	games := client.Pipeline()
	for range 20 {
		n := rand.IntN(players)
		if rand.IntN(40) == 0 {
			n = rand.IntN(min(players, 150))
		}
		games.Do(ctx, "LB.SUBMIT", demoLadder, demoPlayer(n), math.Round(demoSkill(n, players)+25*rand.NormFloat64()))
		games.Do(ctx, "LB.SUBMIT", demoHourly, demoPlayer(n), 1+rand.IntN(20))
	}
	games.Do(ctx, "LB.TOP", demoLadder, 10)
	_, err := games.Exec(ctx)
	return err
}
