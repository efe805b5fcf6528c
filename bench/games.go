package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"regexp"
	"slices"
	"sync"
)

// A gameCase measures one of the features that games need beyond a sorted set, on servers of its own.
type gameCase struct {
	name string
	run  func(gameRun, context.Context) error
}

var gameCases = []gameCase{
	{"games-fields", gameRun.compareFields},
	{"games-msubmit", gameRun.compareMultiSubmit},
	{"games-window", gameRun.turnWindow},
	{"games-many-boards", gameRun.changeManyBoards},
	{"games-data", gameRun.weighData},
}

type gameRun struct {
	*bench
	names *nameKind
	table *table
}

func matchingCases(pattern *regexp.Regexp, cases []gameCase) []gameCase {
	return slices.DeleteFunc(slices.Clone(cases), func(c gameCase) bool { return !pattern.MatchString(c.name) })
}

func (b *bench) runGames(ctx context.Context) (string, error) { return b.runCases(ctx, b.gameCases) }

// runCases uses only one kind of name, because most of its time goes into loading boards.
func (b *bench) runCases(ctx context.Context, cases []gameCase) (string, error) {
	if len(cases) == 0 {
		return "Left out: `--only` matches none of its cases.", nil
	}
	g := gameRun{bench: b, names: b.nameKinds[0], table: newTable("Case", "Result")}
	for _, c := range cases {
		log.Printf("%s: loading", c.name)
		if err := c.run(g, ctx); err != nil {
			return "", fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return fmt.Sprintf("### Names `%s`\n\n%s", g.names.example, g.table), nil
}

func (g gameRun) note(name, result string) {
	log.Printf("%s: %s", name, result)
	g.table.add(name, result)
}

// rankdAs returns rankd under another name, for a comparison of rankd with itself.
func (g gameRun) rankdAs(name string) program {
	p := g.servers[0]
	p.name = name
	return p
}

// withServers calls work with a new server of each program.
func (g gameRun) withServers(ctx context.Context, programs []program, work func(servers []*server) error) error {
	var servers []*server
	for _, p := range programs {
		s, err := startServer(ctx, p, g.workDir)
		if err != nil {
			return err
		}
		defer s.discard()
		servers = append(servers, s)
	}
	return work(servers)
}

func (g gameRun) withRankd(ctx context.Context, work func(s *server) error) error {
	return g.withServers(ctx, g.servers[:1], func(servers []*server) error { return onEach(servers, work) })
}

// onEach calls work for all servers at once. That shortens loads, but would distort a comparison of speeds.
func onEach(servers []*server, work func(s *server) error) error {
	errs := make([]error, len(servers))
	var workers sync.WaitGroup
	for i, s := range servers {
		workers.Go(func() {
			if err := work(s); err != nil {
				errs[i] = s.explain(err)
			}
		})
	}
	workers.Wait()
	return errors.Join(errs...)
}
