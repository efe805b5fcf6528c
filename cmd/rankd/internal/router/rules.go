package router

import "rankd/engine"

// rule says how the router treats a command, beyond sending it to the owner of its keys.
type rule struct {
	// isInert says that the command neither reads nor changes anything, so only the order of its reply matters.
	isInert bool
	gather  gatherer // is set for a command that covers all groups on the ordinary port
	// pieceName is the first argument of the later pieces of a split call. Its address tells them from clients' calls.
	pieceName []byte
}

func makeRules() (rules []rule) {
	gatherers := map[string]gatherer{
		"dbsize": countKeys, "keys": listKeys, "randomkey": pickKey, "scan": scanKeys,
		"flushdb": flushKeys, "flushall": flushKeys, "clock|rewind": rewindClocks,
	}
	for _, c := range engine.Commands() {
		rules = append(rules, rule{isInert: c.Group == "connection", gather: gatherers[c.Name], pieceName: []byte(c.Name)})
	}
	return rules
}

func (r *Router) isInert(call *engine.Call) bool {
	if index := call.Command.Index; index >= 0 {
		return r.rules[index].isInert
	}
	return call.Command.Name == "" // The server has made the call, to send a reply or an error in its turn.
}

// gathererOf returns nil unless the call is to be answered for all groups.
func (r *Router) gathererOf(request *Request, call *engine.Call) gatherer {
	if index := call.Command.Index; index >= 0 && !request.isOnClusterPort() {
		return r.rules[index].gather
	}
	return nil
}

func (r *Router) isLaterPiece(call *engine.Call) bool {
	index := call.Command.Index
	return index >= 0 && len(call.Args[0]) > 0 && &call.Args[0][0] == &r.rules[index].pieceName[0]
}
