package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"rankd/cmd/rankd/internal/config"
)

// certificates are the TLS settings in force. A reload affects new connections only.
type certificates struct {
	forClients, forConsole, forNodes atomic.Pointer[tls.Config]
	// onLoad is told when the files in force expire.
	onLoad func(expiries map[string]time.Time)
}

// reloadable stores first in current, and returns a configuration that reads current at each
// handshake. It returns nil if first is nil.
func reloadable(current *atomic.Pointer[tls.Config], first *tls.Config) *tls.Config {
	if first == nil {
		return nil
	}
	current.Store(first)
	dynamic := first.Clone()
	// crypto/tls has no hook that replaces a dialler's authorities and still checks an IP
	// address. So the link between nodes also calls this hook before it dials.
	dynamic.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Load(), nil }
	dynamic.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &current.Load().Certificates[0], nil
	}
	return dynamic
}

// reloadOn reads the files again at each signal, until ctx ends.
func (c *certificates) reloadOn(ctx context.Context, signals <-chan os.Signal, settings *config.Values, logger *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-signals:
		}
		if c.forClients.Load() == nil && c.forConsole.Load() == nil && c.forNodes.Load() == nil {
			logger.Info("there are no certificates to reload")
		} else if err := c.reload(settings); err != nil {
			logger.Error("cannot reload the certificates; the old ones stay in use", "error", err)
		} else {
			logger.Info("reloaded the certificates")
		}
	}
}

// reload replaces all of the certificates or none.
func (c *certificates) reload(settings *config.Values) error {
	forClients, err := loadTLS(settings)
	if err != nil {
		return err
	}
	forNodes, err := loadNodeTLS(settings)
	if err != nil {
		return err
	}
	if err := checkDates(forClients, settings.TLSCertFile); err != nil {
		return err
	}
	if err := checkDates(forNodes, settings.RaftCertFile); err != nil {
		return err
	}
	c.forClients.Store(forClients)
	c.forConsole.Store(consoleTLS(settings, forClients))
	c.forNodes.Store(forNodes)
	c.reportExpiries(settings)
	return nil
}

// reportExpiries runs just after the files have been loaded. It leaves out a file that is named and not used.
func (c *certificates) reportExpiries(settings *config.Values) {
	expiries := map[string]time.Time{}
	note := func(use, path string) {
		if first := firstExpiry(path); !first.IsZero() {
			expiries[use] = first
		}
	}
	note("server", settings.TLSCertFile)
	for _, secure := range []*tls.Config{c.forClients.Load(), c.forConsole.Load()} {
		if secure != nil && secure.ClientCAs != nil {
			note("client_authority", settings.TLSCAFile)
		}
	}
	note("node", settings.RaftCertFile)
	note("node_authority", settings.RaftCAFile)
	c.onLoad(expiries)
}

// firstExpiry returns the zero time unless the file holds certificates. It reads the file, because a
// pool of authorities cannot be listed.
func firstExpiry(path string) (first time.Time) {
	text, _ := os.ReadFile(path)
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err == nil && (first.IsZero() || certificate.NotAfter.Before(first)) {
			first = certificate.NotAfter
		}
	}
	return first
}

func checkDates(secure *tls.Config, path string) error {
	if secure == nil {
		return nil
	}
	leaf, now := secure.Certificates[0].Leaf, time.Now()
	if leaf != nil && (now.Before(leaf.NotBefore) || now.After(leaf.NotAfter)) {
		return fmt.Errorf("%s is valid only from %s to %s", path, leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339))
	}
	return nil
}
