package web

import "net/http"

// addAPIRoutes lists the routes that the console's page uses.
func (s *site) addAPIRoutes(routes *http.ServeMux) {
	routes.Handle("GET /api/status", s.guard(answerJSON(s, (*site).status)))
	routes.Handle("GET /api/boards", s.guard(answerJSON(s, (*site).boards)))
	routes.Handle("GET /api/board", s.guard(answerJSON(s, (*site).board)))
	routes.Handle("GET /api/shape", s.guard(answerJSON(s, (*site).shape)))
	routes.HandleFunc("GET /api/top", s.streamTop) // It calls the guard itself.
}
