package command

import "rankd/engine/internal/scriptcache"

func scriptCommands() []Definition {
	const inputs = " numkeys [key ...] [arg ...]"
	declareScript := func(name string, flags Flags, form ScriptForm, syntax, summary string) Definition {
		row := declare(name, -3, NoScript|flags, Keys{CountAt: 2}, eval, syntax, summary)
		row.Script = &form
		return row
	}
	return []Definition{
		declareScript("eval", LogsEffects, ScriptForm{}, "script"+inputs, "Runs a Lua script atomically."),
		declareScript("evalsha", LogsEffects, ScriptForm{BySHA: true}, "sha1"+inputs, "Runs a script from the cache."),
		declareScript("eval_ro", ReadOnly, ScriptForm{ReadOnly: true}, "script"+inputs, "Runs a script that only reads."),
		declareScript("evalsha_ro", ReadOnly, ScriptForm{BySHA: true, ReadOnly: true}, "sha1"+inputs, "Runs a cached script that only reads."),
	}
}

// ScriptForm tells the commands of the EVAL family apart.
type ScriptForm struct {
	BySHA    bool // the first argument is the script's hash instead of its source
	ReadOnly bool
}

// ScriptCall is a parsed call of the EVAL family.
type ScriptCall struct {
	ScriptForm
	Script     []byte // the source or its hash
	Keys, Args [][]byte
}

func eval(ctx *Context, args [][]byte) error {
	form := *ctx.Command.Script
	if form.BySHA && len(args[1]) != scriptcache.SHALen {
		return scriptcache.ErrNoScript
	}
	n, err := parseInt(args[2])
	switch {
	case err != nil:
		return err
	case n > len(args)-3:
		return Error("ERR Number of keys can't be greater than number of args")
	case n < 0:
		return Error("ERR Number of keys can't be negative")
	}
	return ctx.Runtime.RunScript(ScriptCall{ScriptForm: form, Script: args[1], Keys: args[3:][:n], Args: args[3+n:]})
}
