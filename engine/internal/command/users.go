package command

import (
	"slices"

	"rankd/engine/internal/users"
)

// EditUsers is what the server logs for ACL SETUSER and ACL DELUSER. No client or script can name it.
// It answers 0, and changes nothing, if a user has changed since the server read it.
var EditUsers = declare("acl.edit", -4, Write, noKeys, editUsersOfOneGroup, "name old new [name old new ...]", "").since(2)

// editUsersOfOneGroup reports a conflict if sharding has come on meanwhile, so that the server starts again and asks the home.
func editUsersOfOneGroup(ctx *Context, args [][]byte) error {
	if ctx.Space.Slots != nil {
		ctx.Out.Flag(false)
		return nil
	}
	return editUsers(ctx, args)
}

func editUsers(ctx *Context, args [][]byte) error {
	const editArgs = 3
	var edits []users.Edit
	for edit := range slices.Chunk(args[1:], editArgs) {
		if len(edit) < editArgs {
			return errSyntax
		}
		edits = append(edits, users.Edit{Name: edit[0], Old: edit[1], New: edit[2]})
	}
	applied, err := users.Apply(ctx.Space, edits)
	if applied {
		ctx.Runtime.UsersChanged()
	}
	ctx.Out.Flag(applied)
	return err
}
