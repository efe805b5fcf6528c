package main

import "context"

// A requestStream is a sequence of requests that never repeats. Each request follows from its number, so
// the benchmark can work out afterwards what a server must hold.
type requestStream struct {
	request func(n int) []string
	sent    int
}

func (r *requestStream) next() []string {
	r.sent++
	return r.request(r.sent - 1)
}

// send sends the next requests as fast as the server takes them.
func (r *requestStream) send(ctx context.Context, s *server, requests int) error {
	from := r.sent
	r.sent += requests
	return s.sendEach(ctx, requests, func(i int) []string { return r.request(from + i) })
}

func (s *server) sendEach(ctx context.Context, requests int, request func(i int) []string) error {
	const depth = 200
	return s.sendPipelined(ctx, requests, depth, func(buffer []byte, i int) []byte { return appendCommand(buffer, request(i)...) })
}

// drawFor returns a function that gives the pseudo-random numbers of request n, each below its bound.
func drawFor(n int) func(bound int) int {
	state := splitMix(uint64(n + 1))
	return func(bound int) int {
		state++
		return int(splitMix(state) % uint64(bound))
	}
}
