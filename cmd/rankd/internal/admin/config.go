package admin

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/reply"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine/glob"
	"rankd/engine/resp"
)

func configGet(ctx server.Context, args [][]byte) error {
	settings, values, matches := config.All(), ctx.Server.Settings(), map[string]string{}
	for _, pattern := range args[2:] {
		pattern = bytes.ToLower(pattern)
		for _, setting := range settings {
			if glob.Match(pattern, []byte(setting.Name)) {
				matches[setting.Name] = setting.Get(values)
			}
		}
	}
	ctx.Out.Map(len(matches))
	for _, name := range slices.Sorted(maps.Keys(matches)) {
		reply.Field(ctx.Out, name, matches[name])
	}
	return nil
}

// configSet changes all of the settings or none.
func (a *Admin) configSet(ctx server.Context, args [][]byte) error {
	if len(args)%2 != 0 {
		return reply.ErrSyntax
	}
	if slices.ContainsFunc(args[2:], func(arg []byte) bool { return resp.Is(arg, "requirepass") }) {
		if err := ctx.ConfirmRights(args); err != nil {
			return err
		}
	}
	if err := ctx.UpdateSettings(func(values *config.Values) error { return a.setPairs(values, args[2:]) }); err != nil {
		return err
	}
	ctx.Out.OK()
	return nil
}

func (a *Admin) setPairs(values *config.Values, pairs [][]byte) error {
	settings, seen := config.All(), map[int]bool{}
	for pair := range slices.Chunk(pairs, 2) {
		var err error
		switch i := slices.IndexFunc(settings, func(setting config.Setting) bool { return resp.Is(pair[0], setting.Name) }); {
		case i < 0:
			return reply.Errorf("ERR Unknown option or number of arguments for CONFIG SET - '%s'", reply.Truncate(pair[0]))
		case !settings[i].Mutable:
			err = reply.Error("can't set immutable config")
		case seen[i]:
			err = reply.Error("duplicate parameter")
		default:
			seen[i] = true
			err = cmp.Or(settings[i].Set(values, string(pair[1])), a.options.CheckSettings(values))
		}
		if err != nil {
			return reply.Errorf("ERR CONFIG SET failed (possibly related to argument '%s') - %v", pair[0], err)
		}
	}
	return nil
}

func configResetStat(ctx server.Context, _ [][]byte) error {
	ctx.Server.ResetStats()
	ctx.Node.Engine().ResetStats()
	ctx.Out.OK()
	return nil
}
