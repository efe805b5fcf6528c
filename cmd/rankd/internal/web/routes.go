package web

import (
	"encoding/json"
	"net/http"
	"net/url"
)

// addAPIRoutes lists the routes that the console's page uses. They serve only that page, and change with
// it. Each reads a bounded number of rows or keys, whatever the size of the data.
func (s *site) addAPIRoutes(routes *http.ServeMux) {
	reads := make(chan struct{}, maxReads)
	for path, view := range map[string]http.Handler{
		"cluster": answerJSON(s, (*site).cluster),
		"groups":  answerJSON(s, (*site).groups),
		"boards":  answerJSON(s, (*site).boards),
		"board":   answerJSON(s, (*site).board),
		"rows":    answerJSON(s, (*site).rows),
		"player":  answerJSON(s, (*site).player),
		"shape":   answerJSON(s, (*site).shape),
		"bans":    answerJSON(s, (*site).bans),
		"feed":    answerJSON(s, (*site).feed),
	} {
		routes.Handle("GET /api/"+path, s.guard(limitReads(reads, view)))
	}
	routes.Handle("GET /api/status", s.guard(answerJSON(s, (*site).status)))
	routes.HandleFunc("GET /api/top", s.streamTop) // It calls the guard itself.
}

func answerJSON[T any](shared *site, answer func(*site, url.Values) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s, release := shared.forRequest(r)
		defer release()
		result, err := answer(s, r.URL.Query())
		if err != nil {
			refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // If this fails, the page asks again.
	})
}
