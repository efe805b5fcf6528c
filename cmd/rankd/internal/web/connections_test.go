package web

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestIdleConnectionsAndWaitingReadsLeaveRoomForAProbe(t *testing.T) {
	for name, start := range map[string]func(*httptest.Server){"HTTP": (*httptest.Server).Start, "HTTPS": (*httptest.Server).StartTLS} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const limit = 3
			release := make(chan struct{})
			routes := http.NewServeMux()
			routes.HandleFunc("/probe", func(http.ResponseWriter, *http.Request) {})
			routes.Handle("/read", limitReads(make(chan struct{}, 1), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_ = http.NewResponseController(w).Flush()
				select {
				case <-release:
					_, _ = io.WriteString(w, "rows")
				case <-r.Context().Done():
				}
			})))
			server := httptest.NewUnstartedServer(routes)
			limited := limitConnections(server.Listener, limit)
			server.Listener, server.Config.ConnState = limited, limited.track
			start(server)
			t.Cleanup(server.Close)

			// Each request opens a connection of its own, and leaves it open.
			get := func(path string, status int) io.Reader {
				client := http.Client{Transport: server.Client().Transport.(*http.Transport).Clone(), Timeout: 20 * time.Second}
				response, err := client.Get(server.URL + path)
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { _ = response.Body.Close() })
				if response.StatusCode != status {
					t.Fatalf("%s gave %d, want %d", path, response.StatusCode, status)
				}
				return response.Body
			}
			waiting := get("/read", http.StatusOK)
			get("/read", http.StatusServiceUnavailable)
			for range 2 * limit {
				get("/probe", http.StatusOK)
			}
			limited.mu.Lock()
			open := len(limited.idleSince)
			limited.mu.Unlock()
			if open != limit {
				t.Errorf("%d connections are open, want %d", open, limit)
			}
			close(release)
			if body, err := io.ReadAll(waiting); string(body) != "rows" {
				t.Errorf("the busy connection gave %q, %v", body, err)
			}
		})
	}
}
