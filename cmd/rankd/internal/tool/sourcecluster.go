package tool

import (
	"context"
	"fmt"
	"net"

	"github.com/redis/go-redis/v9"
)

const clusterSlots = 16384

// slotCounts maps the address of each master of a Redis Cluster to the number of its slots.
type slotCounts map[string]int

// findMasters asks one node of a Redis Cluster, and fails unless every slot has a master.
func findMasters(ctx context.Context, seed *endpoint) (masters slotCounts, err error) {
	err = seed.visit(ctx, func(connection *redis.Conn) (err error) {
		masters, err = listSlots(ctx, connection, seed.options.Addr)
		if isReply(err) {
			masters, err = probeSlots(ctx, connection, seed.options.Addr)
		}
		if err != nil {
			return fmt.Errorf("cannot find the masters of its Redis Cluster: %w", err)
		}
		served := 0
		for _, slots := range masters {
			served += slots
		}
		if served != clusterSlots {
			return fmt.Errorf("only %d of the %d slots of its Redis Cluster have a master", served, clusterSlots)
		}
		return nil
	})
	return masters, err
}

func listSlots(ctx context.Context, connection *redis.Conn, seed string) (slotCounts, error) {
	ranges, err := connection.Do(ctx, "CLUSTER", "SLOTS").Slice()
	masters := slotCounts{}
	for _, slots := range ranges {
		cells := flatten(nil, slots) // The first and last slot come first, and then the master's host and port.
		if len(cells) < 4 {
			return nil, errMalformedReply
		}
		masters[masterAddress(cells[2], cells[3], seed)] += numberIn(cells[1]) - numberIn(cells[0]) + 1
	}
	return masters, err
}

// probeSlots learns the masters from redirections, for a user who may read keys but not call CLUSTER SLOTS.
// CRC-16 gives each key of two bytes a different value, so these keys fall evenly into all slots.
func probeSlots(ctx context.Context, connection *redis.Conn, seed string) (slotCounts, error) {
	const keysPerSlot = 1 << 16 / clusterSlots
	masters := slotCounts{}
	for first := range 256 {
		pipeline := connection.Pipeline()
		for second := range 256 {
			pipeline.Exists(ctx, string([]byte{byte(first), byte(second)}))
		}
		replies, _ := pipeline.Exec(ctx) // Each reply carries its own error.
		for _, reply := range replies {
			address := seed
			if movedTo, isMoved := redis.IsMovedError(reply.Err()); isMoved {
				host, port, _ := net.SplitHostPort(movedTo) // A malformed address fails when it is dialled.
				address = masterAddress(host, port, seed)
			} else if reply.Err() != nil {
				return nil, reply.Err()
			}
			masters[address]++
		}
	}
	for address := range masters {
		masters[address] /= keysPerSlot
	}
	return masters, nil
}

// masterAddress puts the seed's host in place of one that is unknown, or that means "this machine" to a remote seed.
func masterAddress(host, port, seed string) string {
	seedHost, _, _ := net.SplitHostPort(seed)
	isSeedLocal := seedHost == "" || net.ParseIP(seedHost).IsLoopback() // The path of a socket has no host.
	if host == "" || host == "?" || net.ParseIP(host).IsLoopback() && !isSeedLocal {
		host = seedHost
	}
	return net.JoinHostPort(host, port)
}

// masterOptions returns the seed's options with another address.
func masterOptions(options redis.Options, address string) redis.Options {
	options.Network, options.Addr = "tcp", address
	if options.TLSConfig == nil {
		return options
	}
	// A cluster that is reached by name but announces IP addresses has that name in its certificates.
	host, _, _ := net.SplitHostPort(address)
	if net.ParseIP(host) == nil || net.ParseIP(options.TLSConfig.ServerName) != nil {
		options.TLSConfig = options.TLSConfig.Clone()
		options.TLSConfig.ServerName = host
	}
	return options
}
