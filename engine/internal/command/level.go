package command

import (
	"slices"
)

// feature is a command, or a way to use one, that came after the first feature level.
type feature struct {
	level       int
	description string // empty for the command itself
	isUsedBy    func(args [][]byte) bool
}

// since declares the feature level that a command needs.
func (d Definition) since(level int) Definition { //nolint:unparam // Each release brings its own level.
	return d.withUseSince(level, "", func([][]byte) bool { return true })
}

// Since is since for a command that the engine declares.
func (d Definition) Since(level int) Definition { return d.since(level) }

// WithOptionSince declares the feature level that an option of a command needs. The
// option's keyword can be any argument from firstArg on.
func (d Definition) WithOptionSince(level int, keyword string, firstArg int) Definition {
	return d.withUseSince(level, "the option '"+keyword+"'", func(args [][]byte) bool {
		return slices.ContainsFunc(args[min(firstArg, len(args)):], func(arg []byte) bool { return is(arg, keyword) })
	})
}

// withUseSince declares the feature level that some calls need. isUsedBy must be false for every call
// that succeeds at an earlier level.
func (d Definition) withUseSince(level int, description string, isUsedBy func(args [][]byte) bool) Definition {
	d.features = append(slices.Clip(d.features), feature{level, description, isUsedBy})
	return d
}

// HasLaterFeatures reports whether the command or any of its options came after the first level.
func (d *Definition) HasLaterFeatures() bool { return d.features != nil }

// HighestLevel is the highest feature level that the command or any of its options needs, or 0 if none is declared.
func (d *Definition) HighestLevel() (level int) {
	for _, f := range d.features {
		level = max(level, f.level)
	}
	return level
}

// CheckLevel returns an error if a call needs a higher feature level.
func (d *Definition) CheckLevel(args [][]byte, level int) error {
	for _, f := range d.features {
		if f.level > level && f.isUsedBy(args) {
			return Errorf("ERR %s needs feature level %d, and the data is at level %d; the level rises once every node "+
				"runs a version that has it, without --hold-level", f.describe(d.Name), f.level, level)
		}
	}
	return nil
}

func (f feature) describe(commandName string) string {
	if f.description == "" {
		return "'" + commandName + "'"
	}
	return f.description + " of '" + commandName + "'"
}
