package e2e

import (
	"fmt"
	"net/netip"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"rankd/cmd/rankd/internal/memory"
)

func TestManifestsLetThePodsFindEachOtherAndFit(t *testing.T) {
	set, headless := readManifest[statefulSet](t, "kubernetes/statefulset.yaml"), readManifest[service](t, "kubernetes/services.yaml")
	if headless.Metadata.Name != set.Spec.ServiceName || headless.Spec.ClusterIP != "None" || !headless.Spec.PublishNotReady {
		t.Errorf("%+v does not name the pods of %s before they are ready", headless, set.Spec.ServiceName)
	}
	if set.Spec.PodManagementPolicy != "Parallel" {
		t.Error("the pods do not start together")
	}
	c := set.Spec.Template.Spec.Containers[0]
	maxBytes, hasMax := memory.Parse(regexp.MustCompile(`--maxmemory=(\S+)`).FindStringSubmatch(strings.Join(c.Args, " "))[1])
	limitBytes, hasLimit := memory.Parse(strings.Replace(c.Resources.Limits.Memory, "i", "b", 1))
	if !hasMax || !hasLimit || memory.Ceiling(maxBytes) > limitBytes {
		t.Errorf("the ceiling of %d bytes does not fit the limit of %s", memory.Ceiling(maxBytes), c.Resources.Limits.Memory)
	}
}

// makeNodeCertificates runs the manual's commands, and returns the folder with their files.
func makeNodeCertificates(t *testing.T) (dir string) {
	script := exec.Command("sh", "-ec", regexp.MustCompile("(?s)```sh\n(openssl req .*?)```").FindStringSubmatch(readText(t, "../../../docs/deploying.md"))[1])
	script.Dir = t.TempDir()
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return script.Dir
}

func readImageEnv(t *testing.T) []string {
	return strings.Fields(regexp.MustCompile(`(?m)^ENV (.*)`).FindStringSubmatch(readText(t, "../../../Dockerfile"))[1])
}

func TestStatefulSetSurvivesChangingAddresses(t *testing.T) {
	t.Parallel()
	// The outer process reads the files too, so that the go command knows when a cached result is stale.
	set, tlsDir := readManifest[statefulSet](t, "kubernetes/statefulset.yaml"), makeNodeCertificates(t)
	imageEnv := readImageEnv(t)
	if !runIsolated(t) {
		return
	}
	names := startNameServer(t)
	lastIP := netip.MustParseAddr("127.1.0.0")
	newIP := func() netip.Addr {
		lastIP = lastIP.Next()
		return lastIP
	}
	var pods []*pod
	writes := 0
	expectAllServe := func() {
		t.Helper()
		for _, p := range pods {
			p.await(p.Readiness)
		}
		for _, p := range pods {
			writes++
			eventually(t, p.name+" takes a write", func() bool { return strings.HasPrefix(p.ask(fmt.Sprint("ZADD ladder 1 player", writes)), ":") })
			eventually(t, p.name+" has every write", func() bool { return p.ask("ZCARD ladder") == fmt.Sprint(":", writes) })
		}
	}

	t.Log("the pods start before their names resolve")
	for ordinal := range set.Spec.Replicas {
		p := newPod(t, set, ordinal, imageEnv, tlsDir)
		p.startAt(newIP())
		pods = append(pods, p)
	}
	names.awaitQuestions(t, pods)
	for _, p := range pods {
		p.await(p.Startup)
		if !p.passes(p.Liveness) || p.passes(p.Readiness) {
			t.Fatalf("%s must be live and not ready while it waits for the others", p.name)
		}
	}
	for _, p := range pods {
		names.publish(p)
	}
	expectAllServe()
	expectContains(t, pods[0].ask("SENTINEL GET-MASTER-ADDR-BY-NAME mymaster"), ".rankd-nodes."+podNamespace+".svc 6379]")

	t.Log("a rolling restart gives each pod a new address, and one of them an empty volume")
	for i, p := range pods {
		p.terminate()
		names.withdraw(p)
		if i == 1 {
			p.emptyVolume()
		}
		p.startAt(newIP())
		names.publish(p)
		expectAllServe()
		p.awaitVoters(len(pods))
	}

	t.Log("all pods die, and for a while each name leads to the pod that has taken over its address")
	var addresses []netip.Addr
	for _, p := range pods {
		p.kill()
		addresses = append(addresses, p.ip)
	}
	for i, p := range pods {
		p.startAt(addresses[(i+1)%len(pods)])
	}
	for _, p := range pods {
		p.await(p.Startup)
	}
	names.awaitQuestions(t, pods)
	for _, p := range pods {
		names.publish(p)
	}
	expectAllServe()
	pods[0].awaitVoters(len(pods))
	if output, err := pods[0].command("cluster", "verify", "--addr", pods[0].addressOf("redis")).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
}

// awaitVoters also waits for each voter's version, which the nodes learn by other calls than those of Raft.
func (p *pod) awaitVoters(n int) {
	p.t.Helper()
	healthy := regexp.MustCompile(`(?m)^\S+ +(leader|voter) +up +\d+ .* [\d.]+$`)
	eventually(p.t, fmt.Sprint(n, " voters are up"), func() bool {
		output, _ := p.command("cluster", "status", "--addr", p.addressOf("redis")).Output()
		return len(healthy.FindAll(output, -1)) == n
	})
}
