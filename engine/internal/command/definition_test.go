package command

import (
	"strings"
	"testing"
)

// The engine trusts a row's flags, so a flag without its field would crash it at the first call.
func TestEveryRowHasTheFieldsThatItsFlagsNeed(t *testing.T) {
	seen := map[string]bool{}
	for _, row := range All() {
		has := func(flag Flags) bool { return row.Flags&flag != 0 }
		for rule, holds := range map[string]bool{
			"its name is unique and in lower case":         !seen[row.Name] && row.Name == strings.ToLower(row.Name),
			"it has a handler, an arity and a summary":     row.Run != nil && row.Arity != 0 && row.Summary != "",
			"it is not both Write and ReadOnly":            !has(Write) || !has(ReadOnly),
			"Blocks goes with Blocking":                    has(Blocks) == (row.Blocking != nil),
			"Blocking has both functions":                  row.Blocking == nil || row.Blocking.Parse != nil && row.Blocking.Ready != nil,
			"PlansSeasons goes with PlanSeasons":           has(PlansSeasons) == (row.PlanSeasons != nil),
			"CopiedBytes needs Copies":                     row.CopiedBytes == nil || has(Copies),
			"a command that adds memory is a write":        !has(AddsMemory) || has(Write),
			"a command that survives a failure has no key": !row.SurvivesFailure || row.Keys == noKeys,
		} {
			if !holds {
				t.Errorf("%s breaks the rule that %s", row.Name, rule)
			}
		}
		seen[row.Name] = true
	}
}
