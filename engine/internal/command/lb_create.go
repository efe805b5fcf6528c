package command

import (
	"cmp"
	"slices"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/schedule"
	"rankd/engine/internal/value/sets"
)

// templateRules returns the rules on which LB.CREATE builds for a key.
func templateRules(key *keyspace.Key) rules.Rules {
	if template := leaderboard.TemplateFor(key); template != nil {
		return template.Rules
	}
	return rules.Default()
}

func lbCreate(ctx *Context, args [][]byte) error {
	if err := refuseParts(args); err != nil {
		return err
	}
	key, errKey := findWritable(ctx, args[1])
	if sets.HasRules(&key) { // A board that is older than its template has only the rules that were named.
		if named, err := parseNewRules(args[2:], rules.Default(), ctx.Calendar, ctx.Now); err == nil && named == sets.Config(&key).Rules {
			ctx.Out.OK()
			return nil
		}
	}
	chosen, errRules := parseNewRules(args[2:], templateRules(&key), ctx.Calendar, ctx.Now)
	switch err := cmp.Or(errRules, errKey); {
	case err != nil:
		return err
	case sets.HasRules(&key) && sets.Config(&key).Rules != chosen:
		return Error("ERR the board has other rules; see LB.INFO")
	case sets.HasRules(&key):
	case sets.Ties(&key) != rules.ByMember && chosen.Ties == rules.ByMember:
		return Error("ERR TIES must be FIRST or LAST: the sorted set orders equal scores by arrival")
	case changesFieldCount(&key, &chosen):
		return errFieldCount
	default:
		leaderboard.SetRules(&key, chosen, leaderboard.NextReset(ctx.Calendar, &chosen, ctx.Now))
	}
	ctx.Out.OK()
	return nil
}

const errFieldCount Error = "ERR the number of FIELDS cannot change while the board has members, banned ones included, because their scores would not fit it"

func changesFieldCount(key *keyspace.Key, chosen *rules.Rules) bool {
	return chosen.Format.Len != sets.Config(key).Format.Len && sets.CountRows(key) > 0
}

// planRules plans LB.CREATE and LB.ALTER, whose schedule may come in part from a template or from the
// board. It tries every database, since a plan does not follow SELECT.
func planRules(plan *SeasonPlan, args [][]byte) {
	var planned []schedule.Line
	for db := range keyspace.Databases {
		key := plan.Space.Find(db, args[1])
		for _, base := range []rules.Rules{templateRules(&key), sets.Config(&key).Rules} {
			if !slices.Contains(planned, base.Schedule()) {
				planned = append(planned, base.Schedule())
				chosen, _ := parseRules(args[2:], base, plan.Calendar, plan.Now) // The handler reports any error.
				leaderboard.NextReset(plan.Calendar, &chosen, plan.Now)
			}
		}
	}
}

func lbAlter(ctx *Context, args [][]byte) error {
	key, config, err := resolveAlter(ctx, args)
	if err := cmp.Or(refuseParts(args), err); err != nil {
		return err
	}
	ctx.Out.OK()
	if config.Rules == sets.Config(&key).Rules {
		return nil
	}
	switch members, taken := ctx.takePrecomputed(args); plan := taken.(type) {
	case *convertPlan:
		leaderboard.Alter(&key, config, &members)
	case *rangePlan:
		leaderboard.Alter(&key, config, nil)
		leaderboard.TrimTo(&key, plan.from, plan.to, members)
	default:
		leaderboard.Alter(&key, config, nil)
	}
	leaderboard.Trim(&key)
	return nil
}

func resolveAlter(ctx *Context, args [][]byte) (key keyspace.Key, config rules.BoardConfig, err error) {
	key, err = findBoard(ctx, args[1], "rules")
	if err != nil {
		return key, config, err
	}
	old := sets.Config(&key)
	config = *old
	config.Rules, err = parseRules(args[2:], old.Rules, ctx.Calendar, ctx.Now)
	if err == nil && changesFieldCount(&key, &config.Rules) {
		err = errFieldCount
	}
	if err == nil && config.Spread != nil && config.Cap > 0 {
		err = errSpreadCap
	}
	if config.Schedule() != old.Schedule() {
		config.NextReset = leaderboard.NextReset(ctx.Calendar, &config.Rules, ctx.Now)
	}
	return key, config, err
}

func planAlter(ctx *Context, args [][]byte) plan {
	key, config, err := resolveAlter(ctx, args)
	if err != nil {
		return nil
	}
	if conversion := leaderboard.Alteration(sets.Config(&key), &config); conversion.ChangesRows() {
		return newConvertPlan(sets.Board(&key), conversion)
	}
	from, to := leaderboard.Excess(sets.Board(&key), config.Cap, config.Ascending)
	return planRemoval(&key, from, to)
}

// findBoard finds a sorted set that has rules. The error names what the command needs of it.
func findBoard(ctx *Context, name []byte, needed string) (keyspace.Key, error) {
	key, err := findSortedSet(ctx, name)
	switch {
	case err != nil:
		return key, err
	case !key.Exists():
		return key, errNoSuchKey
	case leaderboard.IsSealed(&key):
		return key, leaderboard.ErrSealed
	case !sets.HasRules(&key):
		return key, Errorf("ERR the sorted set has no %s; adopt it with LB.CREATE", needed)
	}
	return key, nil
}

// estimateRules allows for a conversion of the board whenever a rule is named that may need one.
func estimateRules(e *Estimate, args [][]byte) {
	o, key := options{args: args[2:]}, e.space.Find(e.db, args[1])
	reorders := is(args[0], "lb.alter") && (o.has("order") || o.has("ties") || o.has("fields"))
	if reorders || o.has("window") || !sets.HasRules(&key) && templateRules(&key).Window > 0 {
		e.convert(args[1])
	}
}
