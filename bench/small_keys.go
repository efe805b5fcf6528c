package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"slices"
	"strconv"
)

// A smallKeys is a data set of many small keys.
type smallKeys struct {
	name string
	// keys is their number at the default --members, and scales with that flag.
	keys int
	// appendWrite appends the command that makes key i.
	appendWrite func(buffer []byte, names *nameKind, i int) []byte
}

var smallKeySets = []smallKeys{
	{"boards of 30", 300_000, boardsOf(30)},
	{"boards of three", 1_000_000, boardsOf(3)},
	{"hashes of two", 1_000_000, func(buffer []byte, names *nameKind, i int) []byte {
		return appendCommand(buffer, "HSET", names.of(i), "name", "Player"+strconv.Itoa(i), "country", "DE")
	}},
}

func boardsOf(members int) func([]byte, *nameKind, int) []byte {
	return func(buffer []byte, names *nameKind, i int) []byte {
		return playerGenerator{names.appendName, scattered(1_000_000)}.appendAdd(buffer, "match:"+strconv.Itoa(i), members*i, members*(i+1))
	}
}

func (b *bench) runSmallKeys(ctx context.Context) (string, error) {
	if !hasProcessFigures {
		return "Left out: resident memory comes from Linux's /proc.", nil
	}
	header := []string{"Data", "Names"}
	for _, p := range b.servers {
		header = append(header, p.name+", resident MB")
	}
	t := newTable(append(header, "rankd / smaller peer")...)
	for _, set := range smallKeySets {
		set.keys = max(1, set.keys*b.members/defaultMembers)
		for _, names := range b.nameKinds {
			cells := []string{withCommas(set.keys) + " " + set.name, names.name}
			var megabytes []float64
			for _, p := range b.servers {
				log.Printf("%s, %s names: %s", cells[0], names.name, p.name)
				residentBytes, err := b.residentBytesOf(ctx, p, set, names)
				if err != nil {
					return "", fmt.Errorf("%s: %w", set.name, err)
				}
				megabytes = append(megabytes, float64(residentBytes)/1e6)
				cells = append(cells, fmt.Sprintf("%.0f", float64(residentBytes)/1e6))
			}
			ratio := notMeasured
			if len(megabytes) > 1 {
				ratio = fmt.Sprintf("%.2fx", megabytes[0]/slices.Min(megabytes[1:]))
			}
			t.add(append(cells, ratio)...)
		}
	}
	return t.String(), nil
}

func (b *bench) residentBytesOf(ctx context.Context, p program, set smallKeys, names *nameKind) (int64, error) {
	s, err := startServer(ctx, p, b.workDir)
	if err != nil {
		return 0, err
	}
	defer s.discard()
	if err := s.sendPipelined(ctx, set.keys, 50, func(buffer []byte, i int) []byte { return set.appendWrite(buffer, names, i) }); err != nil {
		return 0, s.explain(err)
	}
	if keys, err := s.client.DBSize(ctx).Result(); err != nil || keys != int64(set.keys) {
		return 0, s.explain(cmp.Or(err, fmt.Errorf("DBSIZE is %d, want %d", keys, set.keys)))
	}
	used, err := s.idleUsage(ctx)
	if err != nil {
		return 0, s.explain(err)
	}
	return used.residentBytes, nil
}
