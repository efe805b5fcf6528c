package engine

import (
	"cmp"
	"slices"

	"rankd/engine/internal/command"
)

// Call is one use of a command. Its arguments start with the command's name and fit its arity.
type Call struct {
	Command     *Command
	Args        [][]byte
	Transaction *Transaction // only in a call that Exec made
}

// The unlisted commands are those of the calls that the server makes for itself. No client can name them.
var (
	replyCommand = unlisted(command.Definition{
		Spec: command.Spec{Arity: 1, Flags: command.Fast}, SurvivesFailure: true,
		Run: func(ctx *command.Context, args [][]byte) error {
			ctx.Out.Raw(args[0])
			return nil
		},
	})
	refusalCommand = unlisted(command.Definition{
		Spec: command.Spec{Arity: 1, Flags: command.Fast}, SurvivesFailure: true,
		Run: func(_ *command.Context, args [][]byte) error { return command.Error(args[0]) },
	})
	nothingCommand = unlisted(command.Definition{
		Spec: command.Spec{Flags: command.Fast},
		Run:  func(*command.Context, [][]byte) error { return nil },
	})
	// These two have no handler, because the executor runs transactions itself.
	execCommand = unlisted(command.Definition{Spec: command.Spec{Name: "exec", Arity: 1}})
	gapCommand  = unlisted(command.Definition{Spec: command.Spec{Flags: command.Fast}})
)

func unlisted(definition command.Definition) *Command {
	definition.IsBrief = definition.Flags&command.Fast != 0
	return &Command{Spec: exportSpec(definition.Spec), Index: -1, definition: &definition}
}

// Reply makes a call that only sends an encoded reply, in its turn among the other calls.
func Reply(encoded string) Call { return Call{Command: replyCommand, Args: [][]byte{[]byte(encoded)}} }

// Refusal makes a call that only sends an error.
func Refusal(message string) Call {
	return Call{Command: refusalCommand, Args: [][]byte{[]byte(message)}}
}

// Nothing makes a call that has no reply unless its request fails.
func Nothing() Call { return Call{Command: nothingCommand} }

func (c *Call) flags() command.Flags {
	if c.Transaction != nil {
		return c.Transaction.flags
	}
	return c.Command.definition.Flags
}

// keyBuffer spares most calls an allocation for their keys.
type keyBuffer [4][]byte

// keys returns none for a call whose count of keys is invalid.
func (c *Call) keys(buffer *keyBuffer) [][]byte {
	keys, _ := c.Command.definition.AppendKeys(buffer[:0], c.Args)
	return keys
}

// each visits the calls of a transaction, or else the call itself.
func (c *Call) each(visit func(call *Call)) {
	if c.Transaction == nil {
		visit(c)
		return
	}
	for i := range c.Transaction.Calls {
		visit(&c.Transaction.Calls[i])
	}
}

// checkLevel returns an error if the call, or any call of its transaction, needs a higher feature level.
func (c *Call) checkLevel(level int) (err error) {
	c.each(func(call *Call) { err = cmp.Or(err, call.Command.definition.CheckLevel(call.Args, level)) })
	return err
}

// refuse replaces the call with an error.
func (c *Call) refuse(message string) {
	if c.Transaction != nil {
		message = "EXECABORT Transaction discarded because of: " + message
	}
	*c = Refusal(message)
}

func anyHasFlags(calls []Call, flags command.Flags) bool {
	return slices.ContainsFunc(calls, func(call Call) bool { return call.flags()&flags != 0 })
}
