package e2e

import (
	"encoding/json"
	"os"
	"testing"

	"rankd/cmd/rankd/internal/testcert"
)

// The script starts its own servers, because it stops, freezes and cuts them off between its steps. If the
// environment variable SCREENSHOTS names a folder, it saves screenshots there.
func TestConsoleInABrowser(t *testing.T) {
	t.Parallel()
	must(t, readSources())
	certificate := testcert.New(t)
	setup := struct {
		Rankd, Chromium, Dir, CertFile, KeyFile, Screenshots string
		Ports                                                []string
	}{binary, needProgram(t, "chromium", "Chromium"), t.TempDir(), certificate.CertFile, certificate.KeyFile, os.Getenv("SCREENSHOTS"), nil}
	for range 22 {
		setup.Ports = append(setup.Ports, freePort(t))
	}
	encoded, err := json.Marshal(setup)
	must(t, err)
	expectContains(t, nodeScript(t, "console/browser.mjs", string(encoded)), "passed")
}

func TestConsoleLogicWithoutABrowser(t *testing.T) {
	t.Parallel()
	must(t, readSources())
	output := runTool(t, "", needProgram(t, "node", "v"), "--test", "--test-reporter=tap", "testdata/node/console/logic.test.mjs")
	expectContains(t, output, "\nok 1 ", "# fail 0")
}
