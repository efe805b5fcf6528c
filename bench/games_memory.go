package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
)

// tokenSeconds outlasts the suite, so that no token expires before it is counted.
const tokenSeconds = "86400"

// A footprint is an idle server's memory, as the system sees it and as the server counts it.
type footprint struct {
	residentBytes, datasetBytes int
}

func (s *server) footprint(ctx context.Context) (footprint, error) {
	used, errUsage := s.idleUsage(ctx)
	datasetBytes, err := s.datasetBytes(ctx)
	return footprint{int(used.residentBytes), datasetBytes}, cmp.Or(errUsage, err)
}

// growthFrom also gives the server's own count, because the resident size moves with the garbage collector.
func (f footprint) growthFrom(before footprint, items int) string {
	return fmt.Sprintf("%s resident, %.1f by the server's count",
		formatProcessFigure("%.1f", float64(f.residentBytes-before.residentBytes)/float64(items)), float64(f.datasetBytes-before.datasetBytes)/float64(items))
}

// weighTokens takes a stream whose requests each carry a new token. The server must have been under such
// a load before, or else the growth of its buffers would count as tokens.
func (g gameRun) weighTokens(ctx context.Context, s *server, command string, stream *requestStream) error {
	tokens := max(1, g.members/2) // With fewer, the growth of the log's buffers is a large share of the result.
	errLimits := s.call(ctx, "LB.TOKENS", "WINDOW", tokenSeconds, "CAP", "100000000").Err()
	before, errBefore := s.footprint(ctx)
	errSend := stream.send(ctx, s, tokens)
	after, errAfter := s.footprint(ctx)
	if err := cmp.Or(errLimits, errBefore, errSend, errAfter, s.expectField(ctx, "held", strconv.Itoa(stream.sent), "LB.TOKENS")); err != nil {
		return err
	}
	g.note(fmt.Sprintf("bytes a token, %s of %s", withCommas(tokens), command), after.growthFrom(before, tokens))
	return nil
}

// weighData compares two servers that get the same submits, one of them with DATA.
func (g gameRun) weighData(ctx context.Context) error {
	const dataBytes = 20
	rows := max(1, g.members/5)
	dataOf := func(id int) string { return uuidNames.of(id)[:dataBytes] }
	return g.withServers(ctx, []program{g.rankdAs("without data"), g.rankdAs("with data")}, func(servers []*server) error {
		bare, withData := servers[0], servers[1]
		err := onEach(servers, func(s *server) error {
			return cmp.Or(s.sendEach(ctx, rows, func(id int) []string {
				submit := []string{"LB.SUBMIT", boardKey, g.names.of(id), strconv.Itoa(scattered(defaultMembers)(id))}
				if s == withData {
					return append(submit, "DATA", dataOf(id))
				}
				return submit
			}), s.expectMembers(ctx, boardKey, rows))
		})
		for id := 0; id < rows && err == nil; id += max(1, rows/sampledReplies) {
			err = withData.expectField(ctx, "data", dataOf(id), "LB.RANK", boardKey, g.names.of(id), "WITHDATA")
		}
		before, errBefore := bare.footprint(ctx)
		after, errAfter := withData.footprint(ctx)
		if err := cmp.Or(err, errBefore, errAfter); err != nil {
			return err
		}
		g.note(fmt.Sprintf("bytes that %d bytes of DATA add to each of %s rows", dataBytes, withCommas(rows)), after.growthFrom(before, rows))
		return nil
	})
}
