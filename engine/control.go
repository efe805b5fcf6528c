package engine

import "rankd/engine/internal/command"

// controlLevel is the first feature level that has control commands.
const controlLevel = 2

// controlCommands are the unlisted commands that the log and forwarded requests refer to by name.
// The map does not change once the package is initialized.
var controlCommands = map[string]*Command{}

// control declares a command that the server logs for itself. It has no keys, and no client or script can name it.
func control(name string, arity int, flags command.Flags, run func(x *executor, args [][]byte) error) *Command {
	return register(command.Definition{
		Spec: command.Spec{Name: name, Arity: arity, Flags: flags},
		Run:  func(ctx *command.Context, args [][]byte) error { return run(ctx.Runtime.(commandRuntime).x, args) },
	}.Since(controlLevel))
}

// register is like control, for a complete definition.
func register(definition command.Definition) *Command {
	if controlCommands[definition.Name] != nil {
		panic("engine: two control commands are named " + definition.Name)
	}
	c := unlisted(definition)
	controlCommands[c.Name] = c
	return c
}

// call makes a call of the command. The arguments are those after its name.
func (c *Command) call(args ...[]byte) Call {
	return Call{Command: c, Args: append([][]byte{[]byte(c.Name)}, args...)}
}

// findNamed returns the listed or control command that has exactly this name, or nil.
func findNamed(name []byte) *Command {
	if listed := commandByName[string(name)]; listed != nil {
		return listed
	}
	return controlCommands[string(name)]
}
