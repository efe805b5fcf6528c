package e2e

import (
	"os"
	"strings"
	"testing"

	"rankd/cmd/rankd/internal/admin"
	"rankd/cmd/rankd/internal/config"
)

func TestCommandReferenceIsCurrent(t *testing.T) {
	const path = "../../../docs/commands.md"
	if *update {
		must(t, os.WriteFile(path, []byte(admin.Reference()), 0o600))
	}
	page, err := os.ReadFile(path)
	must(t, err)
	if string(page) != admin.Reference() {
		t.Error("docs/commands.md is out of date: go test ./cmd/rankd/e2e -run Reference -update")
	}
}

func TestEveryFlagIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/operations.md")
	must(t, err)
	more, err := os.ReadFile("../../../docs/cluster.md")
	must(t, err)
	page = append(page, more...)
	for _, setting := range config.All() {
		if setting.Usage != "" && !strings.Contains(string(page), "`--"+setting.Name+"`") {
			t.Errorf("the docs lack --%s", setting.Name)
		}
	}
}
