package server

import (
	"bytes"
	"cmp"
	"slices"

	"rankd/cmd/rankd/internal/reply"
	"rankd/engine/resp"
)

// These limits bound the work that one client adds to every write.
const maxPrefixes, maxPrefixBytes = 1024, 4 << 10

func clientTracking(c *Client, args [][]byte) error {
	if !c.session.reserve(resp.ArgsBytes(args)) {
		return errNoMemoryForCommand
	}
	asked, err := parseTrackingMode(&c.server.clients, args[3:])
	switch {
	case err != nil:
		return err
	case resp.Is(args[2], "off"):
		c.session.tracker.stop()
	case !resp.Is(args[2], "on"):
		return reply.ErrSyntax
	default:
		if err := asked.merge(&c.session.tracker.trackingMode); err != nil {
			return err
		}
		asked.groupOnly = c.onClusterPort()
		c.session.tracker.start(asked)
		if asked.broadcast && c.server.isSharded() {
			c.awaitGroups(c.server.relay.PrefixesChanged())
		}
	}
	c.out.OK()
	return nil
}

func parseTrackingMode(clients *registry, args [][]byte) (t trackingMode, err error) {
	t.on = true
	for ; len(args) > 0; args = args[1:] {
		switch option := args[0]; {
		case resp.Is(option, "bcast"):
			t.broadcast = true
		case resp.Is(option, "optin"):
			t.optIn = true
		case resp.Is(option, "optout"):
			t.optOut = true
		case resp.Is(option, "noloop"):
			t.noLoop = true
		case resp.Is(option, "prefix") && len(args) > 1:
			args = args[1:]
			t.prefixes = append(t.prefixes, bytes.Clone(args[0]))
		case resp.Is(option, "redirect") && len(args) > 1:
			args = args[1:]
			id, ok := resp.ParseInt(args[0])
			if t.redirect != nil {
				return t, reply.Error("ERR A client can only redirect to a single other client")
			} else if !ok {
				return t, reply.ErrNotInteger
			}
			t.redirect = clients.find(id)
			if t.redirect == nil {
				return t, reply.Error("ERR The client ID you want redirect to does not exist")
			}
		default:
			return t, reply.ErrSyntax
		}
	}
	return t, nil
}

// merge checks a new mode against the one in force, and adds the old prefixes to the new ones.
func (t *trackingMode) merge(old *trackingMode) error {
	const mustStop = " mode%s before disabling tracking for this client, and then re-enabling it with a different mode."
	switch {
	case !t.broadcast && t.prefixes != nil:
		return reply.Error("ERR PREFIX option requires BCAST mode to be enabled")
	case old.on && old.broadcast != t.broadcast:
		return reply.Errorf("ERR You can't switch BCAST"+mustStop, " on/off")
	case t.broadcast && (t.optIn || t.optOut):
		return reply.Error("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case t.optIn && t.optOut:
		return reply.Error("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case t.optIn && old.optOut || t.optOut && old.optIn:
		return reply.Errorf("ERR You can't switch OPTIN/OPTOUT"+mustStop, "")
	case len(t.prefixes)+len(old.prefixes) > maxPrefixes || slices.ContainsFunc(t.prefixes, func(p []byte) bool { return len(p) > maxPrefixBytes }):
		return reply.Errorf("ERR a client may track %d prefixes of %d bytes", maxPrefixes, maxPrefixBytes)
	}
	for i, prefix := range t.prefixes {
		if err := cmp.Or(checkOverlap(prefix, old.prefixes, "an existing"), checkOverlap(prefix, t.prefixes[i+1:], "another provided")); err != nil {
			return err
		}
	}
	if t.broadcast && t.prefixes == nil && !slices.ContainsFunc(old.prefixes, func(p []byte) bool { return len(p) == 0 }) {
		t.prefixes = [][]byte{{}}
	}
	t.prefixes = slices.Concat(old.prefixes, t.prefixes)
	t.prefixBytes = resp.ArgsBytes(t.prefixes)
	return nil
}

func checkOverlap(prefix []byte, others [][]byte, which string) error {
	for _, other := range others {
		if bytes.HasPrefix(prefix, other) || bytes.HasPrefix(other, prefix) {
			return reply.Errorf("ERR Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap.", prefix, which, other)
		}
	}
	return nil
}

func clientCaching(c *Client, args [][]byte) error {
	t := &c.session.tracker
	switch {
	case !t.on:
		return reply.Error("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case resp.Is(args[2], "yes") && !t.optIn:
		return reply.Error("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case resp.Is(args[2], "no") && !t.optOut:
		return reply.Error("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	case !resp.Is(args[2], "yes") && !resp.Is(args[2], "no"):
		return reply.ErrSyntax
	}
	c.session.tracker.cachingChosen = true
	c.out.OK()
	return nil
}

func clientGetRedir(c *Client, _ [][]byte) error {
	c.out.Int(c.session.tracker.redirectID())
	return nil
}

func clientTrackingInfo(c *Client, _ [][]byte) error {
	t := &c.session.tracker
	var flags reply.Flags
	flags.Add("on", t.on)
	flags.Add("off", !t.on)
	flags.Add("bcast", t.broadcast)
	flags.Add("optin", t.optIn)
	flags.Add("caching-yes", t.optIn && t.cachingChosen)
	flags.Add("optout", t.optOut)
	flags.Add("caching-no", t.optOut && t.cachingChosen)
	flags.Add("noloop", t.noLoop)
	flags.Add("broken_redirect", t.redirect != nil && t.redirect.disconnected.Load())
	c.out.Map(3)
	c.out.Text("flags")
	c.out.Set(len(flags))
	for _, flag := range flags {
		c.out.Text(flag)
	}
	c.out.Text("redirect")
	c.out.Int(t.redirectID())
	c.out.Text("prefixes")
	c.out.Array(len(t.prefixes))
	for _, prefix := range t.prefixes {
		c.out.Bulk(prefix)
	}
	return nil
}
