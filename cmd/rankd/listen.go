package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"rankd/cmd/rankd/internal/config"
)

// endpoint is an address to serve clients on.
type endpoint struct {
	address  *net.TCPAddr
	secure   *tls.Config // nil for plain TCP
	listener *net.TCPListener
}

func resolveEndpoints(settings *config.Values) (endpoints []*endpoint, err error) {
	secure, err := loadTLS(settings)
	if err != nil {
		return nil, err
	}
	for host := range strings.FieldsSeq(settings.Bind) {
		for _, offer := range []struct {
			port   int
			secure *tls.Config
		}{{settings.Port, nil}, {settings.TLSPort, secure}} {
			address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, strconv.Itoa(offer.port)))
			if err != nil {
				return nil, fmt.Errorf("--bind: %w", err)
			}
			if offer.port != 0 {
				endpoints = append(endpoints, &endpoint{address: address, secure: offer.secure})
			}
		}
	}
	if len(endpoints) == 0 {
		return nil, errors.New("there is nothing to listen on: give --bind an address, and --port or --tls-port a port")
	}
	return endpoints, nil
}

func (e *endpoint) listen() (err error) {
	// Plain "tcp" would take 0.0.0.0 to mean every IPv6 address too.
	network := "tcp6"
	if e.address.IP.To4() != nil {
		network = "tcp4"
	}
	if e.listener, err = net.ListenTCP(network, e.address); errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%s is already in use; stop what listens there, or choose another port", e.address)
	}
	return err
}

// checkProtection refuses to offer the data to a network with no password.
func checkProtection(settings *config.Values, endpoints []*endpoint) error {
	for _, e := range endpoints {
		if !e.address.IP.IsLoopback() && settings.Password == "" && settings.ProtectedMode == "yes" {
			return fmt.Errorf("%s is beyond loopback and there is no password; give --requirepass, or --protected-mode no", e.address.IP)
		}
	}
	return nil
}

func loadTLS(settings *config.Values) (*tls.Config, error) {
	if settings.TLSPort == 0 && settings.TLSCertFile == "" {
		return nil, nil
	}
	if settings.TLSPort == 0 || settings.TLSCertFile == "" || settings.TLSKeyFile == "" {
		return nil, errors.New("TLS needs all of --tls-port, --tls-cert-file and --tls-key-file")
	}
	certificate, err := tls.LoadX509KeyPair(settings.TLSCertFile, settings.TLSKeyFile)
	if err != nil {
		return nil, fmt.Errorf("--tls-cert-file and --tls-key-file: %w", err)
	}
	secure := &tls.Config{Certificates: []tls.Certificate{certificate}}
	switch mode := settings.TLSAuthClients; {
	case mode == "no", mode == "auto" && settings.TLSCAFile == "":
		return secure, nil
	case settings.TLSCAFile == "":
		return nil, errors.New("--tls-auth-clients needs --tls-ca-cert-file")
	case mode == "optional":
		secure.ClientAuth = tls.VerifyClientCertIfGiven
	default:
		secure.ClientAuth = tls.RequireAndVerifyClientCert
	}
	secure.ClientCAs, err = loadAuthorities(settings.TLSCAFile)
	return secure, err
}

func loadAuthorities(path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM", path)
	}
	return pool, nil
}

// clientCapacity keeps clients from taking the descriptors that the log needs.
func clientCapacity() int {
	const reserved = 192
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // It fails only on bad arguments.
	return max(1, int(min(limit.Cur, math.MaxInt32))-reserved)
}
