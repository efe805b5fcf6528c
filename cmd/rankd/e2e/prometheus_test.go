package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"rankd/cmd/rankd/internal/testcert"
	"rankd/engine/handover"
)

const alertsFile = "../deploy/prometheus/alerts.yml"

func readText(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

type alertRule struct{ Alert, Expr string }

func (r alertRule) isForSharding() bool { return strings.Contains(r.Expr, "rankd_sharding_") }

func readAlerts(t *testing.T) (rules []alertRule) {
	var file struct{ Groups []struct{ Rules []alertRule } }
	must(t, yaml.Unmarshal([]byte(readText(t, alertsFile)), &file))
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// dashboardQueries returns a dashboard's queries, with its variables filled in as Grafana would.
func dashboardQueries(t *testing.T, file, installation string) (queries []string) {
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct{ List []struct{ Query string } }
	}
	variables := strings.NewReplacer("$job", "rankd", "$instance", ".*", "$installation", installation, "$__rate_interval", "5m")
	text := variables.Replace(readText(t, "../deploy/grafana/"+file))
	must(t, json.Unmarshal([]byte(text), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	for _, variable := range dashboard.Templating.List {
		if parts := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(variable.Query); parts != nil {
			queries = append(queries, fmt.Sprintf("count by (%s) (%s)", parts[2], parts[1]))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

// prometheus is a real Prometheus that evaluates the shipped alerts.
type prometheus struct {
	t   *testing.T
	url string
}

// startPrometheus takes the targets by the names of their jobs.
func startPrometheus(t *testing.T, program string, jobs map[string][]string) prometheus {
	rules, err := filepath.Abs(alertsFile)
	must(t, err)
	dir, address := t.TempDir(), "127.0.0.1:"+freePort(t)
	// The timeout of a scrape cannot exceed the interval.
	config := fmt.Sprintf("global: {scrape_interval: 500ms, evaluation_interval: 500ms}\nrule_files: [%q]\nscrape_configs:\n", rules)
	for job, targets := range jobs {
		config += fmt.Sprintf("- {job_name: %s, static_configs: [{targets: [%s]}]}\n", job, strings.Join(targets, ", "))
	}
	must(t, os.WriteFile(filepath.Join(dir, "config.yml"), []byte(config), 0o600))
	p := spawnProgram(t, program, "--config.file", filepath.Join(dir, "config.yml"), "--storage.tsdb.path", dir, "--web.listen-address", address,
		"--scrape.discovery-reload-interval", "100ms")
	eventually(t, "Prometheus is ready", func() bool { return !p.running() || strings.Contains(p.output(), "ready to receive web requests") })
	if !p.running() {
		t.Fatal(p.output())
	}
	return prometheus{t, "http://" + address}
}

// query returns the labels of each series in the result.
func (p prometheus) query(expression string) (series []map[string]string) {
	p.t.Helper()
	var answer struct {
		Data struct {
			Result []struct{ Metric map[string]string }
		}
	}
	must(p.t, json.Unmarshal([]byte(fetch(p.t, p.url+"/api/v1/query?query="+url.QueryEscape(expression), http.StatusOK)), &answer))
	for _, result := range answer.Data.Result {
		series = append(series, result.Metric)
	}
	return series
}

func (p prometheus) await(expression string) {
	p.t.Helper()
	eventually(p.t, "Prometheus finds "+expression, func() bool { return len(p.query(expression)) > 0 })
}

func (p prometheus) awaitAlerts(names ...string) {
	p.t.Helper()
	for _, name := range names {
		p.await(fmt.Sprintf("ALERTS{alertname=%q}", name))
	}
}

// awaitQuiet waits until the condition of each alert is false.
func (p prometheus) awaitQuiet() {
	p.t.Helper()
	for _, rule := range readAlerts(p.t) {
		// A busy test machine is really slow, and can miss a scrape or cause an election.
		if !strings.HasPrefix(rule.Alert, "RankdSlow") {
			eventually(p.t, rule.Alert+" is quiet", func() bool { return len(p.query(rule.Expr)) == 0 })
		}
	}
}

// awaitData waits until each query has a result, and each metric exists that the queries or some alerts name.
func (p prometheus) awaitData(queries []string, includes func(alertRule) bool) {
	p.t.Helper()
	for _, query := range queries {
		p.await(query)
	}
	for _, rule := range readAlerts(p.t) {
		if includes(rule) {
			queries = append(queries, rule.Expr)
		}
	}
	names := regexp.MustCompile(`\b(rankd|process|go)_\w+`).FindAllString(strings.Join(queries, " "), -1)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		p.await(name)
	}
}

// expectSuccess repeats a command while it fails, because a busy machine can cause an election.
func (n *node) expectSuccess(line string) {
	n.t.Helper()
	eventually(n.t, n.name+" runs "+line, func() bool { return !strings.HasPrefix(n.ask(line), "-") })
}

func TestAlertsAndDashboardOnARealPrometheus(t *testing.T) {
	t.Parallel()
	program := needProgram(t, "prometheus", "prometheus, version")
	c := planCluster(t, 3, "--maxmemory", "200mb", "--min-free-disk", "1mb")
	var targets []string
	for _, n := range c.nodes {
		targets = append(targets, "127.0.0.1:"+freePort(t))
		n.flags = append(n.flags, "--http-addr", targets[len(targets)-1])
	}
	startAll(c.nodes)
	leader := leaderOf(c.nodes)
	leader.expectEventually("LB.FEED ON", "+OK")
	leader.expectSuccess("LB.SUBMIT ladder ada 1 ID first")
	prom := startPrometheus(t, program, map[string][]string{"rankd": targets})

	t.Log("a healthy cluster raises no alert")
	prom.await(`count(count_over_time(rankd_raft_term[5m]) > 1) == 3`)
	prom.awaitQuiet()
	prom.await(`rankd_tokens == 1 and rankd_feed_events == 1 and rankd_memory_limit_bytes == 200 * 1024 * 1024`)
	shareServing := "(" + dashboardQueries(t, "dashboard.json", "")[0] + ")"
	prom.await(shareServing + " == 1")

	t.Log("the limits are reached")
	leader.expectSuccess("LB.TOKENS CAP 1")
	for _, n := range c.nodes {
		n.expectEventually("CONFIG SET maxmemory 1 min-free-disk 1000000gb", "+OK")
	}
	eventually(t, "a write is refused", func() bool { return strings.HasPrefix(leaderOf(c.nodes).ask("ZADD ladder 2 grace"), "-OOM") })
	leader.ask("AUTH nobody guess")
	prom.awaitAlerts("RankdTokensHigh", "RankdTokensFull", "RankdMemoryHigh", "RankdDiskLow", "RankdDiskFull", "RankdWritesRefused")
	prom.await(`rankd_unavailable_replies_total{code="OOM"} > 0`)
	prom.await(`rankd_acl_denials_total{reason="auth"} == 1`)

	t.Log("the leader dies, so the next one cannot know its lag")
	leader, followers := c.roles()
	leader.kill()
	prom.awaitAlerts("RankdNodeDown", "RankdMemberDown")
	prom.await(fmt.Sprintf(`rankd_raft_member_up{node=%q} == 0 unless rankd_raft_member_lag_entries`, leader.name))
	prom.await(shareServing + " == 2 / 3")

	t.Log("the majority is lost, and a node returns with a certificate for one day")
	followers[0].kill()
	eventually(t, "a read fails", func() bool { return strings.HasPrefix(followers[1].ask("ZCARD ladder"), "-TRYAGAIN") })
	prom.awaitAlerts("RankdUnavailable", "RankdCommandsFailing")
	credentials := testcert.New(t)
	leader.flags = append(leader.flags, "--tls-port", freePort(t), "--tls-cert-file", credentials.CertFile, "--tls-key-file", credentials.KeyFile)
	startAll([]*node{leader, followers[0]})
	prom.awaitAlerts("RankdCertificateExpiring", "RankdCertificateAboutToExpire")

	t.Log("every metric exists, and every panel has data")
	prom.awaitData(dashboardQueries(t, "dashboard.json", ""), func(rule alertRule) bool { return !rule.isForSharding() })
	if found := prom.query(`{__name__=~"rankd_sharding_.*"} or rankd_unavailable_replies_total{code="CLUSTERDOWN"}`); len(found) > 0 {
		t.Errorf("a cluster without sharding has %v", found)
	}
}

func TestAlertsAndDashboardOfGroupsOnARealPrometheus(t *testing.T) {
	t.Parallel()
	program := needProgram(t, "prometheus", "prometheus, version")
	s := startWebShards(t, 1, 1)
	first, second := s.groups[0].nodes[0], s.groups[1].nodes[0]
	prom := startPrometheus(t, program, map[string][]string{"rankd-g1": {s.httpAddresses[first]}, "rankd-g2": {s.httpAddresses[second]}})

	t.Log("a healthy installation raises no alert")
	far := s.keyIn("g2", "far")
	first.expectSuccess("ZADD " + far + " 1 ada")
	first.expectSuccess("ZADD " + s.keyIn("g1", "near") + " 1 ada")
	expectContains(t, (&process{t: t, port: first.clusterPort}).connect().do("ZCARD "+far).String(), "MOVED")
	prom.await(`count(rankd_sharding_group_up == 1) == 4 and count(rankd_sharding_slots_owned == 8192) == 2`)
	prom.await(`rankd_sharding_forwarded_calls_total{group="g1"} > 0 and rankd_sharding_redirects_total == 1`)
	prom.await(`sum(rankd_sharding_moves_total{outcome="done"}) == 1`)
	prom.awaitQuiet()

	t.Log("a move is aborted")
	failed := `sum(rankd_sharding_moves_total{outcome="failed"})`
	second.expectEventually("CONFIG SET maxmemory 1", "+OK")
	first.expectSuccess("SHARDING MOVE 0-8191 g2")
	prom.await(failed + ` > 0 unless on () rankd_sharding_move_info`)
	second.expectEventually("CONFIG SET maxmemory 0", "+OK")

	t.Log("the target dies after the source has released the slots")
	held := s.holdAt(holdPoint{step: handover.Own})
	first.expectSuccess("SHARDING MOVE 1-8191 g2")
	held.await()
	second.kill()
	prom.await(`rankd_sharding_move_info{group="g1", target="g2", step="released"} and on () rankd_sharding_move_size_bytes > 0`)
	prom.awaitAlerts("RankdGroupDown")
	prom.await(`rankd_sharding_group_up{group="g2"} == 0`)
	awaitPage(t, s.url(first)+"/api/groups", `"target":"g2","step":"released"`)
	prom.awaitData(dashboardQueries(t, "groups.json", s.status().Installation), alertRule.isForSharding)

	t.Log("the target is given up, and its own slots are left without an owner")
	first.expectSuccess("SHARDING REMOVE g2 FORCE")
	prom.await(`rankd_sharding_slots_unowned == 8192`)
	prom.awaitAlerts("RankdSlotsUnowned")
	awaitPage(t, s.url(first)+"/api/status", "No group owns 8192 of the slots")
	first.expectSuccess("SHARDING ADOPT 8192-16383")
	prom.await(`rankd_sharding_slots_unowned == 0 and rankd_sharding_slots_owned == 16384`)
}

func TestAlertsFireAtTheRightTime(t *testing.T) {
	t.Parallel()
	promtool := needProgram(t, "promtool", "promtool, version")
	const config, scenarios = "../deploy/prometheus/prometheus.yml", "testdata/alerts.yml"
	readText(t, config) // The go command then knows that the result depends on the file.
	tested, manual := readText(t, scenarios), readText(t, "../../../docs/deploying.md")
	for _, rule := range readAlerts(t) {
		if !strings.Contains(tested, `alertname="`+rule.Alert+`"`) || !strings.Contains(manual, "`"+rule.Alert+"`") {
			t.Errorf("%s lacks a scenario, or a row in the manual", rule.Alert)
		}
	}
	for _, args := range [][]string{{"check", "config", config}, {"test", "rules", scenarios}} {
		if output, err := exec.Command(promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, output)
		}
	}
}
