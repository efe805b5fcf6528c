package server

import (
	"bytes"
	"cmp"
	"slices"

	"rankd/cmd/rankd/internal/tracking"
	"rankd/engine"
	"rankd/engine/resp"
)

// maxPrefixes bounds the work that one client adds to every write.
const maxPrefixes, maxPrefixBytes = 1024, 4 << 10

// tracker is a client's state of CLIENT TRACKING.
type tracker struct {
	on, broadcast, optIn, optOut, noLoop bool
	prefixes                             [][]byte
	prefixBytes                          int
	redirect                             *client
	cachingChosen                        bool // CLIENT CACHING reverses the default for one command
}

func clientTracking(c *client, args [][]byte) error {
	if !c.sessionMayGrow(resp.ArgsBytes(args)) {
		return errNoMemoryForCommand
	}
	asked, err := c.parseTracking(args[3:])
	switch {
	case err != nil:
		return err
	case is(args[2], "off"):
		c.stopTracking()
	case !is(args[2], "on"):
		return errSyntax
	default:
		if err := asked.follow(&c.tracker); err != nil {
			return err
		}
		c.tracker = asked
		c.server.tracking.Start(c, tracking.Options{Prefixes: asked.prefixes, NoLoop: asked.noLoop, Invalidate: c.invalidator(asked.redirect)})
	}
	c.out.OK()
	return nil
}

func (c *client) parseTracking(args [][]byte) (t tracker, err error) {
	for t.on = true; len(args) > 0; args = args[1:] {
		switch option := args[0]; {
		case is(option, "bcast"):
			t.broadcast = true
		case is(option, "optin"):
			t.optIn = true
		case is(option, "optout"):
			t.optOut = true
		case is(option, "noloop"):
			t.noLoop = true
		case is(option, "prefix") && len(args) > 1:
			args = args[1:]
			t.prefixes = append(t.prefixes, bytes.Clone(args[0]))
		case is(option, "redirect") && len(args) > 1:
			args = args[1:]
			id, ok := resp.ParseInt(args[0])
			if t.redirect != nil {
				return t, replyError("ERR A client can only redirect to a single other client")
			} else if !ok {
				return t, errNotInteger
			} else if t.redirect = c.server.clientByID(id); t.redirect == nil {
				return t, replyError("ERR The client ID you want redirect to does not exist")
			}
		default:
			return t, errSyntax
		}
	}
	return t, nil
}

// follow checks the options against those in force, and takes over their prefixes.
func (t *tracker) follow(old *tracker) error {
	const mustStop = " mode%s before disabling tracking for this client, and then re-enabling it with a different mode."
	switch {
	case !t.broadcast && t.prefixes != nil:
		return replyError("ERR PREFIX option requires BCAST mode to be enabled")
	case old.on && old.broadcast != t.broadcast:
		return errorf("ERR You can't switch BCAST"+mustStop, " on/off")
	case t.broadcast && (t.optIn || t.optOut):
		return replyError("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case t.optIn && t.optOut:
		return replyError("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case t.optIn && old.optOut || t.optOut && old.optIn:
		return errorf("ERR You can't switch OPTIN/OPTOUT"+mustStop, "")
	case len(t.prefixes)+len(old.prefixes) > maxPrefixes || slices.ContainsFunc(t.prefixes, func(p []byte) bool { return len(p) > maxPrefixBytes }):
		return errorf("ERR a client may track %d prefixes of %d bytes", maxPrefixes, maxPrefixBytes)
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
			return errorf("ERR Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap.", prefix, which, other)
		}
	}
	return nil
}

func (c *client) stopTracking() {
	if c.tracker.on {
		c.server.tracking.Stop(c)
		c.tracker = tracker{}
	}
}

func (c *client) invalidator(redirect *client) func(key []byte) {
	return func(key []byte) {
		limitBytes := c.server.settings.Load().OutputLimitBytes
		if redirect == nil || !redirect.gone.Load() {
			cmp.Or(redirect, c).push(limitBytes, true, func(box *mailbox) { box.writeInvalidation(key, redirect != nil) })
			return
		}
		c.push(limitBytes, true, func(box *mailbox) {
			if out := &box.pending; out.RESP3 {
				out.Push(2)
				out.Text("tracking-redir-broken")
				out.Int(redirect.id)
			}
		})
	}
}

// writeInvalidation can reach a RESP2 client only as a message to a subscriber.
func (box *mailbox) writeInvalidation(key []byte, redirected bool) {
	out := &box.pending
	switch {
	case out.RESP3:
		out.Push(2)
		out.Text("invalidate")
	case redirected && box.subscribed:
		out.Push(3)
		out.Text("message")
		out.Text("__redis__:invalidate")
	default:
		return
	}
	if key == nil {
		out.Null()
	} else {
		out.Array(1)
		out.Bulk(key)
	}
}

// track is called under the engine's lock, so no write slips in after the read.
func (c *client) track(call *engine.Call) {
	t, command := &c.tracker, call.Command
	wanted := !t.broadcast && (t.optIn == t.cachingChosen)
	if wanted && command.Flags&(engine.ReadOnly|engine.NoScript) == engine.ReadOnly {
		keys, _ := command.KeysOf(call.Args)
		c.server.tracking.Remember(c, keys)
	}
}

// disown invalidates what calls have read without being tracked: on the leader,
// or ahead of a CLIENT command in their transaction. It must follow their replies.
func (c *client) disown(calls []engine.Call) {
	if !c.tracker.on || c.tracker.broadcast {
		return
	}
	for _, call := range calls {
		if command := call.Command; call.Transaction != nil {
			c.disown(call.Transaction.Calls)
		} else if command.Flags&engine.ReadOnly != 0 || command.Group == "scripting" {
			keys, _ := command.KeysOf(call.Args)
			for _, key := range keys {
				c.invalidator(c.tracker.redirect)(key)
			}
		}
	}
}

func clientCaching(c *client, args [][]byte) error {
	switch t := &c.tracker; {
	case !t.on:
		return replyError("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case is(args[2], "yes") && !t.optIn:
		return replyError("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case is(args[2], "no") && !t.optOut:
		return replyError("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	case !is(args[2], "yes") && !is(args[2], "no"):
		return errSyntax
	}
	c.tracker.cachingChosen = true
	c.out.OK()
	return nil
}

func (t *tracker) redirectID() int {
	switch {
	case !t.on:
		return -1
	case t.redirect == nil:
		return 0
	}
	return t.redirect.id
}

func clientGetRedir(c *client, _ [][]byte) error {
	c.out.Int(c.tracker.redirectID())
	return nil
}

func clientTrackingInfo(c *client, _ [][]byte) error {
	t := &c.tracker
	flags := namesOf([]namedFlag{
		{t.on, "on"}, {!t.on, "off"}, {t.broadcast, "bcast"},
		{t.optIn, "optin"}, {t.optIn && t.cachingChosen, "caching-yes"},
		{t.optOut, "optout"}, {t.optOut && t.cachingChosen, "caching-no"},
		{t.noLoop, "noloop"}, {t.redirect != nil && t.redirect.gone.Load(), "broken_redirect"},
	})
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
