package server

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"slices"

	"rankd/cmd/rankd/internal/config"
	"rankd/engine/glob"
)

func (s *Server) putInForce(values *config.Values) {
	maxDataBytes := math.MaxInt
	if values.MaxMemoryBytes > 0 {
		maxDataBytes = values.MaxMemoryBytes - s.stats.startupBytes
	}
	s.settings.Store(values)
	s.node.SetLimits(maxDataBytes, values.MinFreeDiskBytes)
	s.setMemoryLimit(values.MaxMemoryBytes)
	s.tracking.SetLimit(values.TrackedKeys)
}

func configGet(c *client, args [][]byte) error {
	settings, values, matches := config.All(), c.server.settings.Load(), map[string]string{}
	for _, pattern := range args[2:] {
		pattern = bytes.ToLower(pattern)
		for _, setting := range settings {
			if glob.Match(pattern, []byte(setting.Name)) {
				matches[setting.Name] = setting.Get(values)
			}
		}
	}
	c.out.Map(len(matches))
	for _, name := range slices.Sorted(maps.Keys(matches)) {
		replyField(&c.out, name, matches[name])
	}
	return nil
}

// configSet changes all of the settings or none.
func configSet(c *client, args [][]byte) error {
	if len(args)%2 != 0 {
		return errSyntax
	}
	s := c.server
	s.settingsMu.Lock()
	defer s.settingsMu.Unlock()
	settings, values, seen := config.All(), s.settings.Load().Clone(), map[int]bool{}
	for pair := range slices.Chunk(args[2:], 2) {
		var err error
		switch i := slices.IndexFunc(settings, func(setting config.Setting) bool { return is(pair[0], setting.Name) }); {
		case i < 0:
			return errorf("ERR Unknown option or number of arguments for CONFIG SET - '%s'", clipped(pair[0]))
		case !settings[i].Mutable:
			err = replyError("can't set immutable config")
		case seen[i]:
			err = replyError("duplicate parameter")
		default:
			seen[i], err = true, cmp.Or(settings[i].Set(values, string(pair[1])), s.Check(values))
		}
		if err != nil {
			return errorf("ERR CONFIG SET failed (possibly related to argument '%s') - %v", pair[0], err)
		}
	}
	s.putInForce(values)
	c.settings = values
	c.out.OK()
	return nil
}
