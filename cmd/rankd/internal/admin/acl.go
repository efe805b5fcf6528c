package admin

import (
	"crypto/rand"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"rankd/cmd/rankd/internal/acl"
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine/resp"
)

// withLatestRights keeps a user who has been removed from changing the cluster through a node that has yet to hear of that.
func withLatestRights(handler server.Handler) server.Handler {
	return func(ctx server.Context, args [][]byte) error {
		if err := ctx.ConfirmRights(args); err != nil {
			return err
		}
		return handler(ctx, args)
	}
}

func aclSetUser(ctx server.Context, args [][]byte) error {
	blank, err := acl.NewUser(string(args[2]))
	if err != nil {
		return err
	}
	err = ctx.Server.Users().Update(blank.Name(), func(old *acl.User) (*acl.User, error) {
		if old == nil {
			old = blank
		}
		return old.Apply(args[3:])
	})
	if err == nil {
		ctx.Out.OK()
	}
	return err
}

func aclDelUser(ctx server.Context, args [][]byte) error {
	var names []string
	for _, name := range args[2:] {
		if len(name) <= acl.MaxNameBytes {
			names = append(names, string(name))
		}
	}
	deleted, err := ctx.Server.Users().Delete(names)
	if err == nil {
		ctx.Out.Int(deleted)
	}
	return err
}

// currentUsers includes every change that any node has answered, as long as this node can reach the leader.
// Dispatch has caught up only if this node already knew of a stored user.
func currentUsers(ctx server.Context) *server.Users {
	users := ctx.Server.Users()
	users.CatchUp()
	return users
}

func aclGetUser(ctx server.Context, args [][]byte) error {
	user, out := currentUsers(ctx).Get(string(args[2])), ctx.Out
	if user == nil {
		out.Null()
		return nil
	}
	flags, rights := user.Flags(), user.Rights()
	out.Map(6)
	out.Text("flags")
	out.Set(len(flags))
	for _, flag := range flags {
		out.Text(flag)
	}
	out.Text("passwords")
	reply.Texts(out, user.PasswordHashes())
	writeRights(out, rights[0])
	out.Text("selectors")
	out.Array(len(rights) - 1)
	for _, selector := range rights[1:] {
		out.Map(3)
		writeRights(out, selector)
	}
	return nil
}

func writeRights(out *resp.Writer, rights acl.Rights) {
	reply.Field(out, "commands", rights.Commands)
	reply.Field(out, "keys", rights.Keys)
	reply.Field(out, "channels", rights.Channels)
}

// aclEachUser makes the handler of a subcommand that gives one line for each user.
func aclEachUser(line func(*acl.User) string) server.Handler {
	return func(ctx server.Context, _ [][]byte) error {
		users := currentUsers(ctx).List()
		ctx.Out.Array(len(users))
		for _, user := range users {
			ctx.Out.Text(line(user))
		}
		return nil
	}
}

func aclWhoAmI(ctx server.Context, _ [][]byte) error {
	ctx.Out.Text(ctx.UserName())
	return nil
}

func aclCat(ctx server.Context, args [][]byte) error {
	names := acl.CategoryNames()
	switch {
	case len(args) > 3:
		return reply.SubcommandArgsError(args)
	case len(args) == 2:
		reply.Texts(ctx.Out, names)
		return nil
	case !slices.ContainsFunc(names, func(name string) bool { return resp.Is(args[2], name) }):
		return reply.Errorf("ERR Unknown category '%s'", reply.Truncate(args[2]))
	}
	writeNames(ctx, inCategory(args[2]))
	return nil
}

func inCategory(name []byte) func(*server.Command) bool {
	category := "@" + strings.ToLower(string(reply.Truncate(name)))
	return func(c *server.Command) bool { return slices.Contains(c.Rights.Categories(), category) }
}

func aclDryRun(ctx server.Context, args [][]byte) error {
	user, call := currentUsers(ctx).Get(string(args[2])), args[3:]
	called, err := ctx.Server.Commands.Resolve(call)
	switch {
	case user == nil:
		return reply.Errorf("ERR User '%s' not found", reply.Truncate(args[2]))
	case called == nil:
		return reply.Errorf("ERR Command '%s' not found", reply.Truncate(call[0]))
	case err != nil:
		return err
	}
	if denial := user.Check(called.Rights, call); denial != nil {
		ctx.Out.Text(denial.Verbose())
	} else {
		ctx.Out.OK()
	}
	return nil
}

func aclGenPass(ctx server.Context, args [][]byte) error {
	const maxBits = 4096
	bits, ok := 256, true
	if len(args) > 3 {
		return reply.SubcommandArgsError(args)
	} else if len(args) == 3 {
		bits, ok = resp.ParseInt(args[2])
	}
	if !ok {
		return reply.ErrNotInteger
	} else if bits < 1 || bits > maxBits {
		return reply.Errorf("ERR ACL GENPASS argument must be the number of bits for the output password, a positive number up to %d", maxBits)
	}
	random := make([]byte, (bits+7)/8)
	_, _ = rand.Read(random) // It never fails.
	ctx.Out.Text(hex.EncodeToString(random)[:(bits+3)/4])
	return nil
}

func aclLog(ctx server.Context, args [][]byte) error {
	log := ctx.Server.Users().Log()
	n, ok := 10, true
	switch {
	case len(args) > 3:
		return reply.SubcommandArgsError(args)
	case len(args) == 3 && resp.Is(args[2], "reset"):
		log.Reset()
		ctx.Out.OK()
		return nil
	case len(args) == 3:
		n, ok = resp.ParseInt(args[2])
	}
	if !ok {
		return reply.ErrNotInteger
	}
	entries := log.Newest(n)
	ctx.Out.Array(len(entries))
	for i := range entries {
		writeLogEntry(ctx.Out, &entries[i])
	}
	return nil
}

func writeLogEntry(out *resp.Writer, e *acl.Entry) {
	number := func(name string, value int) {
		out.Text(name)
		out.Int(value)
	}
	out.Map(10)
	number("count", e.Count)
	reply.Field(out, "reason", e.Reason.String())
	reply.Field(out, "context", string(e.Context))
	reply.Field(out, "object", e.Object)
	reply.Field(out, "username", e.User)
	out.Text("age-seconds")
	out.Score(float64(time.Since(e.Updated).Milliseconds()) / 1000)
	reply.Field(out, "client-info", e.ClientInfo)
	number("entry-id", e.ID)
	number("timestamp-created", int(e.Created.UnixMilli()))
	number("timestamp-last-updated", int(e.Updated.UnixMilli()))
}

// aclSave succeeds, because tools send it after each change and the change is already on disk.
func aclSave(ctx server.Context, _ [][]byte) error {
	ctx.Out.OK()
	return nil
}

func aclLoad(server.Context, [][]byte) error {
	return reply.Error("ERR rankd has no ACL file: users are stored with the data. Send each user's rules with ACL SETUSER")
}
