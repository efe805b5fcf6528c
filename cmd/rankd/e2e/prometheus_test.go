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
)

const alertsFile = "../deploy/prometheus/alerts.yml"

func readText(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

type alertRule struct{ Alert, Expr string }

func readAlerts(t *testing.T) (rules []alertRule) {
	var file struct{ Groups []struct{ Rules []alertRule } }
	must(t, yaml.Unmarshal([]byte(readText(t, alertsFile)), &file))
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// dashboardQueries returns the dashboard's queries, with its variables filled in as Grafana would.
func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels     []struct{ Targets []struct{ Expr string } }
		Templating struct{ List []struct{ Query string } }
	}
	text := strings.NewReplacer("$job", "rankd", "$instance", ".*", "$__rate_interval", "5m").Replace(readText(t, "../deploy/grafana/dashboard.json"))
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

func startPrometheus(t *testing.T, program string, targets []string) prometheus {
	rules, err := filepath.Abs(alertsFile)
	must(t, err)
	dir, address := t.TempDir(), "127.0.0.1:"+freePort(t)
	// The timeout of a scrape cannot exceed the interval.
	config := fmt.Sprintf("global: {scrape_interval: 500ms, evaluation_interval: 500ms}\nrule_files: [%q]\n"+
		"scrape_configs: [{job_name: rankd, static_configs: [{targets: [%s]}]}]\n", rules, strings.Join(targets, ", "))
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
	prom := startPrometheus(t, program, targets)

	t.Log("a healthy cluster raises no alert")
	prom.await(`count(count_over_time(rankd_raft_term[5m]) > 1) == 3`)
	for _, rule := range readAlerts(t) {
		// A busy test machine is really slow, and can miss a scrape or cause an election.
		if !strings.HasPrefix(rule.Alert, "RankdSlow") {
			eventually(t, rule.Alert+" is quiet", func() bool { return len(prom.query(rule.Expr)) == 0 })
		}
	}
	prom.await(`rankd_tokens == 1 and rankd_feed_events == 1 and rankd_memory_limit_bytes == 200 * 1024 * 1024`)
	shareServing := "(" + dashboardQueries(t)[0] + ")"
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
	queries := dashboardQueries(t)
	for _, query := range queries {
		prom.await(query)
	}
	for _, rule := range readAlerts(t) {
		queries = append(queries, rule.Expr)
	}
	names := regexp.MustCompile(`\b(rankd|process|go)_\w+`).FindAllString(strings.Join(queries, " "), -1)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		prom.await(name)
	}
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
