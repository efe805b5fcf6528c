package admin

import (
	"fmt"
	"slices"
	"strings"

	"rankd/cmd/rankd/internal/server"
)

const referenceIntroduction = "# Commands\n\n" +
	"This page gives the syntax of every command. Brackets mark what is optional, and a bar separates alternatives.\n" +
	"For example, `ZRANK key member [WITHSCORE]` allows both `ZRANK ladder ada` and `ZRANK ladder ada WITHSCORE`.\n\n" +
	"The commands answer as in Redis 8.8, apart from what [compatibility.md](compatibility.md) lists. The `LB.*`\n" +
	"commands are rankd's own: see [leaderboards.md](leaderboards.md). This page is\n" +
	"generated from the command tables: `go test ./cmd/rankd/e2e -run Reference -update`.\n"

// Reference returns the text of docs/commands.md.
func Reference() string {
	var page strings.Builder
	page.WriteString(referenceIntroduction)
	commands := server.NewCommandTable(New(Options{}).Commands()).TopLevel()
	for _, group := range referenceSections(commands) {
		fmt.Fprintf(&page, "\n## %s\n\n| Command | Does |\n|---|---|\n", group.heading)
		for _, parent := range commands {
			for _, c := range append([]*server.Command{parent}, parent.Subcommands...) {
				if parent.Group == group.name && c.IsCallable() && !c.Has(server.Generated) {
					fmt.Fprintf(&page, "| `%s` | %s |\n", strings.ReplaceAll(c.Usage(), "|", `\|`), c.Summary)
				}
			}
		}
	}
	return page.String()
}

type referenceSection struct{ name, heading string }

// referenceSections lists every group of commands. A group that has no heading here comes last, under its own name.
func referenceSections(commands []*server.Command) []referenceSection {
	sections := []referenceSection{
		{"sorted-set", "Sorted sets"}, {"leaderboard", "Leaderboards"}, {"string", "Strings and counters"}, {"hash", "Hashes"}, {"set", "Sets"},
		{"list", "Lists"}, {"stream", "Streams"},
		{"generic", "Keys and expiry"}, {"transactions", "Transactions"}, {"scripting", "Scripts"},
		{"pubsub", "Pub/sub"}, {"connection", "Connections"}, {"server", "Server"}, {"cluster", "Cluster"},
	}
	for _, c := range commands {
		if !slices.ContainsFunc(sections, func(s referenceSection) bool { return s.name == c.Group }) {
			sections = append(sections, referenceSection{c.Group, c.Group})
		}
	}
	return sections
}
