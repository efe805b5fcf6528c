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

// refuse answers with a cause that the page can show to people who do not know the protocol.
func refuse(w http.ResponseWriter, err error) {
	code, rest, _ := strings.Cut(err.Error(), " ")
	switch {
	case errors.Is(err, errNoBoard):
		http.Error(w, err.Error(), http.StatusNotFound)
	case errors.Is(err, errBadQuery):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, errNotAllowed):
		http.Error(w, err.Error(), http.StatusForbidden)
	case code == "NOPERM": // The user's rights have changed during the request.
		http.Error(w, rest, http.StatusForbidden)
	case plainCauses[code] != "":
		http.Error(w, plainCauses[code], http.StatusServiceUnavailable)
	default:
		http.Error(w, strings.TrimPrefix(err.Error(), "ERR "), http.StatusServiceUnavailable)
	}
}
