package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"rankd/cmd/rankd/internal/testcert"
)

// rankd runs a subcommand.
func rankd(t testing.TB, args ...string) (output string, succeeded bool) {
	printed, err := exec.CommandContext(t.Context(), binary, args...).CombinedOutput()
	return string(printed), err == nil
}

// tool runs a subcommand against the server, and returns what it prints.
func (p *process) tool(input string, args ...string) string {
	p.t.Helper()
	return runTool(p.t, input, binary, slices.Insert(args, 1, "--addr", p.address())...)
}

// expectFailure checks that a subcommand exits with status 1 and one line that contains words.
func expectFailure(t testing.TB, words, input string, args ...string) {
	t.Helper()
	var complaint strings.Builder
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &complaint
	_ = cmd.Run()
	if line := complaint.String(); cmd.ProcessState.ExitCode() != 1 || strings.Count(line, "\n") != 1 || !strings.Contains(line, words) {
		t.Errorf("%q: exit code %d with %q; want 1 and one line with %q", args, cmd.ProcessState.ExitCode(), line, words)
	}
}

func TestSubcommandsTakeThePasswordAndTLS(t *testing.T) {
	ours, port := testcert.New(t), freePort(t)
	t.Setenv("RANKD_TLS_PORT", port)
	p := start(t, t.TempDir(), "--requirepass", "sesame", "--tls-cert-file", ours.CertFile, "--tls-key-file", ours.KeyFile, "--tls-ca-cert-file", ours.CertFile)
	expectFailure(t, "check the password", "a,1\n", "import", "--addr", p.address(), "--key", "b")
	p.tool("a,1\n", "import", "--pass", "sesame", "--key", "b")
	t.Setenv("RANKD_REQUIREPASS", "sesame")
	expectContains(t, runTool(t, "", binary, "export", "--key", "b", "--addr", "127.0.0.1:"+port,
		"--cacert", ours.CertFile, "--cert", ours.CertFile, "--cert-key", ours.KeyFile), "1,a,1\n")
	expectFailure(t, "--addr picks the server", "", "--port", p.port, "export", "--addr", p.address(), "--key", "b")
	p.kill()
	expectFailure(t, "cannot reach "+p.address(), "", "export", "--addr", p.address(), "--key", "b")
	expectFailure(t, "see rankd export --help", "", "export", "--addr", p.address(), "--format", "xml")
}

func TestDemoFillsALadderAndMovesIt(t *testing.T) {
	p := start(t, t.TempDir())
	c := p.connect()
	eventually(t, "games are played", func() bool {
		p.tool("", "demo", "--players", "6000", "--duration", "200ms")
		return c.do("ZCARD demo:hourly").text != "0"
	})
	c.expect("ZCARD demo:ladder", ":6000")
}
