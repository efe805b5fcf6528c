package command

import "slices"

// feature is a command, or one of its options, that came after the first feature level.
type feature struct {
	level    int
	keyword  string // in lower case; empty for the command itself
	firstArg int    // the first argument that can be the keyword
}

// since declares the feature level that a command needs.
func (d Definition) since(level int) Definition { return d.WithOptionSince(level, "", 0) }

// WithOptionSince declares the feature level that an option of a command needs. The
// option's keyword can be any argument from firstArg on.
func (d Definition) WithOptionSince(level int, keyword string, firstArg int) Definition {
	d.features = append(slices.Clip(d.features), feature{level, keyword, firstArg})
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

func (f feature) isUsedBy(args [][]byte) bool {
	return f.keyword == "" || slices.ContainsFunc(args[min(f.firstArg, len(args)):], func(arg []byte) bool { return is(arg, f.keyword) })
}

func (f feature) describe(commandName string) string {
	if f.keyword == "" {
		return "'" + commandName + "'"
	}
	return "the option '" + f.keyword + "' of '" + commandName + "'"
}
