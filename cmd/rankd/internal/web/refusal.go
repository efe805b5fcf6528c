package web

import (
	"errors"
	"net/http"
	"strings"
)

var (
	errNoBoard  = errors.New("there is no such board")
	errBadQuery = errors.New("the request has a bad cursor or rank")
)

// plainCauses replaces the error replies that a read can get, by their codes.
var plainCauses = map[string]string{
	"LOADING":    "this node is loading its data",
	"MASTERDOWN": "this node has lost touch with its leader, or is far behind it",
	"TRYAGAIN":   "this node cannot reach a leader",
	"OOM":        "this node has no memory for the answer now",
	"WRONGTYPE":  "a board was replaced while it was being read",
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errNoBoard):
		return http.StatusNotFound
	case errors.Is(err, errBadQuery):
		return http.StatusBadRequest
	case errors.Is(err, errNotAllowed), strings.HasPrefix(err.Error(), "NOPERM "): // The latter says that the user's rights have changed.
		return http.StatusForbidden
	}
	return http.StatusServiceUnavailable
}

// isOutage is false for a failure that lies with the request or its user.
func isOutage(err error) bool { return err != nil && statusOf(err) == http.StatusServiceUnavailable }

// refuse answers with a cause that the page can show to people who do not know the protocol.
func refuse(w http.ResponseWriter, err error) {
	cause := err.Error()
	switch code, rest, _ := strings.Cut(cause, " "); {
	case code == "ERR", code == "NOPERM", code == "CLUSTERDOWN":
		cause = rest
	case code == "TRYAGAIN" && (strings.Contains(rest, "group") || strings.Contains(rest, "out of touch")):
		// With sharding the cause need not be this node's leader.
		cause = strings.TrimPrefix(rest, "the command was not done: ")
	case plainCauses[code] != "":
		cause = plainCauses[code]
	}
	http.Error(w, cause, statusOf(err))
}
