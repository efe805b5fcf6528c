package e2e

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"rankd/cmd/rankd/internal/testcert"
)

// startKafka returns the address of an imitation of a broker, which has the topic "scores".
func startKafka(t *testing.T, options ...kfake.Opt) string {
	brokers, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(3, "scores"))...)
	must(t, err)
	t.Cleanup(brokers.Close)
	return brokers.ListenAddrs()[0]
}

func kafkaSinkArgs(p *process, broker, cursorFile string, more ...string) []string {
	return append([]string{"sink", "kafka", "--addr", p.address(), "--brokers", broker, "--topic", "scores", "--cursor-file", cursorFile}, more...)
}

func TestTheKafkaSinkWritesEveryChangeOverTLS(t *testing.T) {
	t.Parallel()
	kcat, certificate := needProgram(t, "kcat", ""), testcert.New(t)
	p, broker := start(t, t.TempDir()), startKafka(t, kfake.TLS(&tls.Config{Certificates: certificate.Client.Certificates}))
	c, cursorFile := p.connect(), filepath.Join(t.TempDir(), "cursor")
	c.run(boardsBeforeSink)
	expectFailure(t, "certificate", "", kafkaSinkArgs(p, broker, cursorFile, "--kafka-tls")...)
	read := func(format string) string {
		return runTool(t, "", kcat, "-C", "-e", "-q", "-b", broker, "-t", "scores", "-f", format, "-X", "fetch.wait.max.ms=10",
			"-X", "security.protocol=ssl", "-X", "ssl.ca.location="+certificate.CertFile)
	}
	sink := spawnProgram(t, binary, kafkaSinkArgs(p, broker, cursorFile, "--kafka-cacert", certificate.CertFile)...)
	for _, changes := range []string{"PING", changesUnderSink} {
		c.run(changes)
		expectCopy(t, c, func() boardCopy { return replayJSON(t, read("%s\n")) })
	}
	expectContains(t, read("%k\n"), `{"db":0,"board":"bweek","season":2,"member":"zoe"}`)
	sink.terminate()
}

// kcat cannot log in to kfake, so this test looks at the cursor, which moves only after the broker has taken the rows.
func TestTheKafkaSinkLogsInWithSASL(t *testing.T) {
	t.Parallel()
	p := start(t, t.TempDir())
	p.connect().run(boardsBeforeSink)
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		broker, cursorFile := startKafka(t, kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(mechanism), "sink", "sesame")), filepath.Join(t.TempDir(), "cursor")
		run := func(password string) *process {
			return spawnProgram(t, binary, kafkaSinkArgs(p, broker, cursorFile, "--sasl", mechanism, "--sasl-user", "sink", "--sasl-pass", password)...)
		}
		hasCursor := func() bool {
			cursor, _ := os.ReadFile(cursorFile) // The file may not exist yet.
			return strings.TrimSpace(string(cursor)) != ""
		}
		refused := run("wrong")
		eventually(t, "the sink reports the refusal", func() bool { return strings.Contains(refused.output(), "the Kafka topic") })
		_ = refused.cmd.Process.Kill() // It may have exited.
		refused.wait()
		if hasCursor() {
			t.Fatalf("%s took a wrong password", mechanism)
		}
		sink := run("sesame")
		eventually(t, "the sink stores a cursor", hasCursor)
		sink.terminate()
	}
}
