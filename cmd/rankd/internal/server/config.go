package server

import (
	"bytes"
	"maps"
	"slices"
	"strconv"

	"rankd/engine"
	"rankd/engine/glob"
)

// settings are named as in Redis, where tools look for them.
func (s *Server) settings() map[string]string {
	return map[string]string{
		"port":                strconv.Itoa(s.options.Port),
		"bind":                s.options.Bind,
		"dir":                 s.options.Dir,
		"maxclients":          strconv.Itoa(s.options.MaxClients),
		"client-output-limit": strconv.Itoa(s.options.OutputLimitBytes),
		"proto-max-bulk-len":  strconv.Itoa(commandLimits.CommandBytes),
		"databases":           strconv.Itoa(engine.Databases),
		"appendonly":          "yes",
		"appendfsync":         "always",
		"save":                "",
		"maxmemory":           "0",
		"maxmemory-policy":    "noeviction",
		"timeout":             "0",
	}
}

func configGet(c *client, args [][]byte) error {
	settings, matches := c.server.settings(), map[string]string{}
	for _, pattern := range args[2:] {
		pattern = bytes.ToLower(pattern)
		for name, value := range settings {
			if glob.Match(pattern, []byte(name)) {
				matches[name] = value
			}
		}
	}
	c.out.Map(len(matches))
	for _, name := range slices.Sorted(maps.Keys(matches)) {
		replyField(&c.out, name, matches[name])
	}
	return nil
}
