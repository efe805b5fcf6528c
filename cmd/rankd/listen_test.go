package main

import (
	"testing"

	"rankd/cmd/rankd/internal/config"
)

// The test opens no socket, so even a broken check cannot expose anything.
func TestListeningBeyondLoopbackNeedsAPassword(t *testing.T) {
	for _, c := range []struct {
		bind, password, mode string
		allowed              bool
	}{
		{"127.0.0.1 ::1", "", "yes", true}, {"127.0.0.1 0.0.0.0", "", "yes", false}, {"::", "", "yes", false},
		{"0.0.0.0", "secret", "yes", true}, {"0.0.0.0", "", "no", true},
	} {
		settings := config.Defaults()
		settings.Bind, settings.Password, settings.ProtectedMode = c.bind, c.password, c.mode
		endpoints, err := resolveEndpoints(settings)
		if err != nil {
			t.Fatal(err)
		}
		if err := checkProtection(settings, endpoints); (err == nil) != c.allowed {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
