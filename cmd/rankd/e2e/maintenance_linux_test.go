package e2e

import (
	"bytes"
	"net/netip"
	"regexp"
	"strings"
	"testing"
)

// maintain runs the maintenance pod on the volume of a stopped pod, and in it the manual's line for a subcommand.
func (p *pod) maintain(manifest podManifest, subcommand string, input []byte) {
	p.t.Helper()
	idle := *p
	idle.container = manifest.Spec.Containers[0]
	idle.startAt(p.ip)
	eventually(p.t, "the maintenance pod runs", func() bool { return !idle.running() || strings.Contains(idle.output(), "ready to accept connections") })
	if !idle.running() {
		p.t.Fatal(idle.output())
	}
	line := regexp.MustCompile(`rankd-maintenance -- /rankd (` + subcommand + ` [^<\n]*)`).FindStringSubmatch(readText(p.t, "../../../docs/deploying.md"))[1]
	cmd := idle.command(strings.Fields(line)...)
	cmd.Stdin = bytes.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v: %s", line, err, output)
	}
	idle.terminate()
}

func TestStatefulSetIsMaintainedAsTheManualSays(t *testing.T) {
	t.Parallel()
	set, maintenance := readManifest[statefulSet](t, "kubernetes/statefulset.yaml"), readManifest[podManifest](t, "maintenance/pod.yaml")
	imageEnv, tlsDir := readImageEnv(t), makeNodeCertificates(t)
	if !runIsolated(t) {
		return
	}
	names := startNameServer(t)
	var pods []*pod
	for ordinal := range set.Spec.Replicas {
		p := newPod(t, set, ordinal, imageEnv, tlsDir)
		p.ip = netip.AddrFrom4([4]byte{127, 1, 0, byte(1 + ordinal)})
		names.publish(p)
		pods = append(pods, p)
	}
	expectEverywhere := func(line, want string) {
		t.Helper()
		for _, p := range pods {
			p.await(p.Readiness)
			eventually(t, p.name+" answers "+line+" with "+want, func() bool { return strings.HasPrefix(p.ask(line), want) })
		}
	}
	startPods := func() {
		for _, p := range pods {
			p.startAt(p.ip)
		}
		pods[0].awaitVoters(len(pods))
	}
	startPods()
	expectEverywhere("ZADD ladder 1 ada", ":")
	backup, err := pods[0].command("backup", "--addr", pods[0].addressOf("redis"), "-").Output()
	must(t, err)
	expectEverywhere("ZADD ladder 2 ada", ":")

	t.Log("only the last pod keeps its volume")
	expectEverywhere("ZSCORE ladder ada", "2")
	for _, p := range pods {
		p.kill()
	}
	pods[0].emptyVolume()
	pods[1].emptyVolume()
	pods[2].maintain(maintenance, "cluster recover", nil)
	startPods()
	expectEverywhere("ZSCORE ladder ada", "2")

	t.Log("the backup replaces the data")
	for _, p := range pods {
		p.kill()
		p.emptyVolume()
	}
	pods[0].maintain(maintenance, "restore", backup)
	startPods()
	expectEverywhere("ZSCORE ladder ada", "1")

	t.Log("the password changes")
	const newPassword = "barley"
	expectEverywhere("ACL SETUSER default >"+podPassword+" >"+newPassword, "+OK")
	for _, p := range pods {
		expectEverywhere("AUTH "+newPassword, "+OK")
		p.terminate()
		p.password = newPassword
		p.startAt(p.ip)
		expectEverywhere("AUTH "+podPassword, "+OK")
	}
	open := pods[0].dial()
	defer func() { _ = open.Close() }()
	open.expect("AUTH "+podPassword, "+OK")
	eventually(t, "the stored passwords are gone", func() bool {
		// An error may mean that the command has run, and it cannot remove a password twice.
		pods[0].ask("ACL SETUSER default <" + podPassword + " <" + newPassword)
		return strings.HasPrefix(pods[0].ask("AUTH "+podPassword), "-WRONGPASS")
	})
	expectEverywhere("AUTH "+podPassword, "-WRONGPASS")
	expectEverywhere("ZSCORE ladder ada", "1")
	open.expect("PING", "+PONG")
}
