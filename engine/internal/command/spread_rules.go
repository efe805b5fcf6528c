package command

import (
	"slices"

	"rankd/engine/internal/number"
	"rankd/engine/internal/value/sets"
	"rankd/engine/part"
)

var partsKeywords = []string{"parts", "partsof"}

const errSpreadCap Error = "SPREAD a board in PARTS cannot have a CAP, because no part knows which members are the worst of all"

// maxSpreadNameBytes bounds the memory of a step for all parts, because the key of each holds the board's name.
const maxSpreadNameBytes = 4 << 10

func checkSpreadName(name []byte) error {
	if len(name) > maxSpreadNameBytes {
		return Errorf("SPREAD the name of a spread board can have at most %d bytes, because each part is stored under it", maxSpreadNameBytes)
	}
	return nil
}

func namesParts(args [][]byte) bool {
	return slices.ContainsFunc(partsKeywords, (&options{args: args}).has)
}

// refuseParts is for the handlers, which meet PARTS only without sharding.
func refuseParts(args [][]byte) error {
	if AsksForParts(args) {
		return Error("ERR PARTS spreads a board over several groups, and needs sharding")
	}
	return nil
}

// PartsOption is PARTS or PARTSOF.
type PartsOption struct {
	Count int    // is 0 for PARTSOF
	Of    []byte // the board whose slots to take
}

// CutParts takes a call for which AsksForParts holds, and returns it without that option.
func CutParts(args [][]byte) (rest [][]byte, option PartsOption, err error) {
	o := parseOptions(args[2:], slices.Concat(ruleKeywords, partsKeywords)...)
	count, hasCount := o.find("parts")
	option.Of, _ = o.find("partsof")
	option.Count, _ = number.ParseInt(count)
	switch {
	case o.err != nil:
		return nil, option, o.err
	case hasCount && o.has("partsof"):
		return nil, option, Error("ERR PARTS contradicts PARTSOF")
	case hasCount && (option.Count < part.Min || option.Count > part.Max):
		return nil, option, Errorf("ERR PARTS must be a whole number from %d to %d", part.Min, part.Max)
	}
	rest = slices.Clone(args[:2])
	for left := args[2:]; len(left) > 0; left = left[optionLen(left):] {
		if !is(left[0], "parts") && !is(left[0], "partsof") {
			rest = append(rest, left[:optionLen(left)]...)
		}
	}
	return rest, option, nil
}

// CheckSpreadable returns an error if a call of LB.CREATE or LB.ALTER would leave a board that cannot be
// spread. It leaves the call's other errors to the handler.
func CheckSpreadable(ctx *Context, args [][]byte) error {
	key := ctx.find(args[1])
	base := templateRules(&key)
	if sets.HasRules(&key) {
		base = sets.Config(&key).Rules
	}
	if chosen, err := parseRules(args[2:], base, ctx.Calendar, ctx.Now); err == nil && chosen.Cap > 0 {
		return errSpreadCap
	}
	return checkSpreadName(args[1])
}
