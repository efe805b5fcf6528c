package e2e

import (
	"net"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
)

func (c *cluster) addresses() (addresses []string) {
	for _, n := range c.nodes {
		addresses = append(addresses, n.address())
	}
	return addresses
}

func TestSentinelClientsFollowAFailover(t *testing.T) {
	t.Parallel()
	c, ctx := startCluster(t, 3), t.Context()
	leaderOf(c.nodes)
	first := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "mymaster", SentinelAddrs: c.addresses()})
	defer func() { _ = first.Close() }()
	var second rueidis.Client
	eventually(t, "rueidis connects", func() bool {
		var err error
		second, err = rueidis.NewClient(rueidis.ClientOption{InitAddress: c.addresses(), Sentinel: rueidis.SentinelOption{MasterSet: "mymaster"}})
		return err == nil
	})
	defer second.Close()
	expectAtLeader := func() {
		eventually(t, "both clients are at the leader", func() bool {
			want := "tcp_port:" + leaderOf(c.nodes).port
			info, _ := second.Do(ctx, second.B().Info().Build()).ToString()
			return strings.Contains(info, want) && strings.Contains(first.Info(ctx).Val(), want)
		})
	}
	expectAtLeader()
	_, followers := c.roles()
	followers[0].retryClusterCommand("transfer", followers[0].name)
	expectAtLeader()
	leaderOf(c.nodes).kill()
	expectAtLeader()
	expectContains(t, leaderOf(c.nodes).ask("SENTINEL MASTERS"), "name mymaster", "flags master", "num-other-sentinels 2")
}

func TestNodeClientsFollowAFailover(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	leaderOf(c.nodes)
	expectContains(t, nodeScript(t, "sentinel.mjs", c.nodes[0].port, c.nodes[1].port, c.nodes[2].port), "passed")
}

func TestSentinelNamesAMasterWhileThereIsNoLeader(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, slowElections...)
	leader, followers := c.roles()
	survivor := followers[0]
	expectMaster := func(master *node) {
		t.Helper()
		expectContains(t, survivor.ask("SENTINEL GET-MASTER-ADDR-BY-NAME mymaster"), "[127.0.0.1 "+master.port+"]")
		for _, line := range []string{"SENTINEL MASTERS", "SENTINEL MASTER mymaster"} {
			expectContains(t, survivor.ask(line), "ip 127.0.0.1 port "+master.port, "flags s_down,master,disconnected")
		}
	}
	survivor.expectEventually("SENTINEL GET-MASTER-ADDR-BY-NAME mymaster", "[127.0.0.1 "+leader.port+"]")
	followers[1].kill()
	leader.kill()
	eventually(t, "the leader is missed", func() bool { return strings.Contains(survivor.ask("SENTINEL MASTERS"), "s_down") })
	expectMaster(leader)
	survivor.expectEventually("SENTINEL GET-MASTER-ADDR-BY-NAME other", "nil")

	survivor.kill()
	survivor.spawn()
	eventually(t, "the node listens", survivor.listens)
	expectMaster(survivor)
	leader.start()
}

func (p *process) listens() bool {
	socket, err := net.Dial("tcp", p.address())
	return err == nil && socket.Close() == nil
}
