package engine

// Rehearsal is the former name of DryRun.
//
// Deprecated: Use DryRun.
type Rehearsal = DryRun

// Rehearse is the former name of DryRunScripts.
//
// Deprecated: Use DryRunScripts.
func (e *Engine) Rehearse(asked *DryRun) (effects *Batch) { return e.DryRunScripts(asked) }

// Poppable counts the members of a sorted set. It returns false for a key of another type.
//
// Deprecated: Use Ready, which works for every blocking command.
func (e *Engine) Poppable(db int, name []byte) (n int, ok bool) {
	return e.Ready(commandByName["bzpopmin"], db, name)
}
