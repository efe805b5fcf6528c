// Package peer is the transport between nodes. It carries calls over HTTP, Raft's own
// streams and streams of small frames, on one port and under one TLS configuration.
package peer

import (
	"net/url"

	"github.com/hashicorp/raft"
)

// Member is a node as the cluster knows it.
type Member struct {
	// ID is drawn at random when a data folder is made. A wiped node therefore comes back
	// as a new member, and does not inherit the vote that belonged to the lost data.
	ID            string
	Name          string
	Address       string // for other nodes
	ClientAddress string
	Replica       bool // never gets a vote
}

// RaftID is the member's ID as Raft takes it.
func (m Member) RaftID() raft.ServerID { return raft.ServerID(m.ID) }

// RaftAddress encodes the whole member, so that Raft's configuration replicates every field.
// The encoding is part of the stored format.
func (m Member) RaftAddress() raft.ServerAddress {
	fields := url.Values{"id": {m.ID}, "name": {m.Name}, "raft": {m.Address}, "client": {m.ClientAddress}}
	if m.Replica {
		fields.Set("replica", "yes")
	}
	return raft.ServerAddress(fields.Encode())
}

// MemberAt reverses RaftAddress. An empty address gives the zero member.
func MemberAt(address raft.ServerAddress) Member {
	fields, _ := url.ParseQuery(string(address))
	return Member{
		ID: fields.Get("id"), Name: fields.Get("name"), Address: fields.Get("raft"),
		ClientAddress: fields.Get("client"), Replica: fields.Has("replica"),
	}
}
