package tool

import (
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
)

// hasSettings reports whether the selected database has templates or bans, which INFO does not count as keys.
func hasSettings(ctx context.Context, source *redis.Conn) (bool, error) {
	pipeline := source.Pipeline()
	templates, bans := pipeline.Do(ctx, "LB.TEMPLATE", "LIST"), pipeline.Do(ctx, "LB.BANS", 0, "COUNT", 1)
	_, err := pipeline.Exec(ctx)
	return len(flatten(nil, templates.Val())) > 0 || len(flatten(nil, bans.Val())) > 1, err
}

func (m *migration) copyTemplates(ctx context.Context) error {
	templates, err := listTemplates(ctx, m.source.Client)
	if err != nil {
		return err
	}
	var present [][]string
	if m.target.level >= dumpLevel {
		present, err = listTemplates(ctx, m.target.Client)
		if err != nil {
			return err
		}
	}
	writes := m.target.Pipeline()
	for _, template := range templates {
		at := slices.IndexFunc(present, func(other []string) bool { return other[0] == template[0] })
		switch {
		case m.target.level < dumpLevel:
			m.report(&m.refused, "refused the template", template[0], "this server is at feature level 1")
		case at >= 0 && !m.replaces && !slices.Equal(present[at], template):
			m.say("skipped the template", template[0], "it has other rules here; give --replace to overwrite it")
		default:
			writes.Do(ctx, arguments([]string{"LB.TEMPLATE", "SET"}, template)...)
			m.templates++
		}
	}
	_, err = writes.Exec(ctx)
	return err
}

// copyBans must come before the keys, so that no banned member shows on a copy for a moment.
func (m *migration) copyBans(ctx context.Context) error {
	const bansPerRound = 200
	for cursor, started := "0", false; cursor != "0" || !started; started = true {
		reply, err := m.source.Do(ctx, "LB.BANS", cursor, "COUNT", bansPerRound).Result()
		if err != nil {
			return err
		}
		page := flatten(nil, reply)
		if len(page) > 1 && m.target.level < dumpLevel {
			m.refused++
			fmt.Printf("refused the bans of database %d: this server is at feature level 1\n", m.source.Options().DB)
			return nil
		}
		writes := m.target.Pipeline()
		for _, member := range page[1:] {
			writes.Do(ctx, "LB.BAN", member)
		}
		if _, err := writes.Exec(ctx); err != nil {
			return err
		}
		cursor, m.bans = page[0], m.bans+len(page)-1
	}
	return nil
}
