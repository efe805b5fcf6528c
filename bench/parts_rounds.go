package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// roundTrips holds the counters that rankd's routers keep for one kind of query, by their names in INFO.
type roundTrips map[string]int

// countRoundTrips adds up the counters of all nodes.
func (c *contender) countRoundTrips(ctx context.Context, kind string) (roundTrips, error) {
	total := roundTrips{}
	for _, node := range append([]*server{c.server}, c.others...) {
		line := node.info(ctx, "stats", "spread_"+kind)
		for field := range strings.SplitSeq(line, ",") {
			name, value, _ := strings.Cut(field, "=")
			n, err := strconv.Atoi(value)
			if err != nil {
				return nil, fmt.Errorf("INFO has %q for spread_%s", line, kind)
			}
			total[name] += n
		}
	}
	return total, nil
}

// watchRoundTrips calls work, and describes the round trips of the queries of one kind that were made meanwhile.
func (c *contender) watchRoundTrips(ctx context.Context, kind string, work func() error) (string, error) {
	before, err := c.countRoundTrips(ctx, kind)
	if err != nil {
		return "", err
	}
	if err := work(); err != nil {
		return "", err
	}
	after, err := c.countRoundTrips(ctx, kind)
	if err != nil {
		return "", err
	}
	queries := after["queries"] - before["queries"]
	if queries == 0 {
		return "", fmt.Errorf("INFO has counted no query in spread_%s", kind)
	}
	perQuery := func(name string) float64 { return float64(after[name]-before[name]) / float64(queries) }
	return fmt.Sprintf("%.2f on average; over 3 in %.2f%% of %s", perQuery("rounds"), 100*perQuery("in_more"), withCommas(queries)), nil
}
