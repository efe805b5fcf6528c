package raftfsm

// Secede makes an opened node the only member of a new cluster.
//
// Deprecated: Use [Node.ForceNewCluster].
func (n *Node) Secede() error { return n.ForceNewCluster() }
