// Package web serves metrics, health checks and the console over HTTP.
package web

import (
	"crypto/tls"
	"embed"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"rankd/cmd/rankd/internal/budget"
	"rankd/cmd/rankd/internal/groups"
	"rankd/cmd/rankd/internal/metrics"
	"rankd/cmd/rankd/internal/server"
	"rankd/engine"
	"rankd/raftfsm"
)

//go:embed static
var static embed.FS

type site struct {
	server  *server.Server
	node    *raftfsm.Node
	metrics *metrics.Metrics
	streams chan struct{} // holds a value for each open stream
	usage   func() (engine.Usage, bool)

	needsCertificate bool

	// These are set in the copy that answers one request.
	user     *visitor
	account  *budget.Account
	quota    *quota
	sharding *groups.View // nil while sharding is off
}

// Serve answers HTTP requests in the background until the returned server is closed. It serves
// HTTPS unless secure is nil. If secure asks for a client certificate, the routes with data need one.
func Serve(listener net.Listener, secure *tls.Config, clients *server.Server, node *raftfsm.Node, m *metrics.Metrics) *http.Server {
	s := &site{server: clients, node: node, metrics: m, streams: make(chan struct{}, maxStreams), usage: metrics.UsageOf(node.Engine())}
	limited := limitConnections(listener, MaxConnections)
	listener = limited
	if secure != nil {
		// The server recognises TLS only in the outermost connection.
		listener, s.needsCertificate = tls.NewListener(listener, secure), secure.ClientAuth != tls.NoClientCert
	}
	pages, _ := fs.Sub(static, "static") // The folder is embedded, so this cannot fail.
	routes := http.NewServeMux()
	routes.Handle("GET /", http.FileServerFS(pages))
	routes.Handle("GET /metrics", m.Handler(clients, node))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	routes.HandleFunc("GET /readyz", s.ready)
	s.addAPIRoutes(routes)
	if clients.Settings().Profiling == "yes" {
		for path, handler := range map[string]http.HandlerFunc{"": pprof.Index, "profile": pprof.Profile, "trace": pprof.Trace} {
			routes.Handle("GET /debug/pprof/"+path, s.guardProfiles(handler))
		}
	}
	web := &http.Server{
		Handler: withSecurityHeaders(routes), ConnState: limited.track, ErrorLog: slog.NewLogLogger(clients.Logger.Handler(), slog.LevelDebug),
		ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
	}
	go func() { _ = web.Serve(listener) }() // Serve returns only after Close.
	return web
}

func withSecurityHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
