package command

import (
	"cmp"

	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
)

func checkPattern(pattern []byte) error {
	if len(pattern) == 0 || len(pattern) > leaderboard.MaxPatternBytes {
		return Errorf("ERR the pattern must have 1 to %d bytes", leaderboard.MaxPatternBytes)
	}
	return nil
}

func lbTemplateSet(ctx *Context, args [][]byte) error {
	if namesParts(args[3:]) {
		return Error("ERR a template cannot have PARTS; spread each board with LB.CREATE or LB.ALTER")
	}
	chosen, err := parseNewRules(args[3:], rules.Default(), ctx.Calendar, ctx.Now)
	if err := cmp.Or(checkPattern(args[2]), err); err != nil {
		return err
	}
	ctx.Out.OK()
	return leaderboard.SetTemplate(ctx.Space, ctx.DB, args[2], chosen, leaderboard.NextReset(ctx.Calendar, &chosen, ctx.Now))
}

func planTemplate(plan *SeasonPlan, args [][]byte) {
	_, _ = parseRules(args[3:], rules.Default(), plan.Calendar, plan.Now) // The handler reports any error.
}

func lbTemplateDel(ctx *Context, args [][]byte) error {
	existed := leaderboard.DeleteTemplate(ctx.Space, ctx.DB, args[2])
	ctx.Out.Flag(existed)
	return nil
}

// lbTemplateList gives each template as the arguments that would set it.
func lbTemplateList(ctx *Context, _ [][]byte) error {
	templates := leaderboard.Templates(ctx.Space, ctx.DB)
	ctx.Out.Array(len(templates))
	for _, template := range templates {
		words := ruleArguments(&template.Rules)
		ctx.Out.Array(1 + len(words))
		ctx.Out.Bulk(template.Pattern)
		for _, word := range words {
			ctx.Out.Text(word)
		}
	}
	return nil
}
