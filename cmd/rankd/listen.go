package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"strconv"
	"strings"
	"syscall"

	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/conn"
	"rankd/cmd/rankd/internal/web"
)

// endpoint is an address to serve clients on.
type endpoint struct {
	address   *net.TCPAddr
	secure    *tls.Config // nil for plain TCP
	isWeb     bool
	isCluster bool // speaks the Redis Cluster protocol
	listener  *net.TCPListener
}

func resolveEndpoints(settings *config.Values) (endpoints []*endpoint, err error) {
	secure, err := loadTLS(settings)
	if err != nil {
		return nil, err
	}
	var forCluster *tls.Config
	if settings.ClusterTLS == "yes" {
		forCluster = secure
	}
	for host := range strings.FieldsSeq(settings.Bind) {
		for _, port := range []struct {
			number    int
			secure    *tls.Config
			isCluster bool
		}{{settings.Port, nil, false}, {settings.TLSPort, secure, false}, {settings.ClusterPort, forCluster, true}} {
			address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, strconv.Itoa(port.number)))
			if err != nil {
				return nil, fmt.Errorf("--bind: %w", err)
			}
			if port.number != 0 {
				endpoints = append(endpoints, &endpoint{address: address, secure: port.secure, isCluster: port.isCluster})
			}
		}
	}
	if len(endpoints) == 0 || settings.Port == 0 && settings.TLSPort == 0 {
		return nil, errors.New("there is nothing to listen on: give --bind an address, and --port or --tls-port a port")
	}
	if settings.HTTPAddress != "" {
		address, err := net.ResolveTCPAddr("tcp", settings.HTTPAddress)
		if err != nil {
			return nil, fmt.Errorf("--http-addr: %w", err)
		}
		endpoints = append(endpoints, &endpoint{address: address, secure: consoleTLS(settings, secure), isWeb: true})
	} else if settings.Profiling == "yes" {
		return nil, errors.New("--pprof needs --http-addr")
	} else if settings.HTTPTLS == "yes" {
		return nil, errors.New("--http-tls needs --http-addr")
	}
	return endpoints, nil
}

func (e *endpoint) listen() (err error) {
	e.listener, err = conn.Listen(e.address)
	return err
}

func (e *endpoint) url() string {
	if e.secure != nil {
		return "https://" + e.listener.Addr().String()
	}
	return "http://" + e.listener.Addr().String()
}

// checkProtection refuses to offer the data to a network with no password.
func checkProtection(settings *config.Values, endpoints []*endpoint) error {
	for _, e := range endpoints {
		if !e.address.IP.IsLoopback() && settings.Password == "" && settings.ProtectedMode == "yes" {
			return fmt.Errorf("%s is beyond loopback and there is no password; give --requirepass, or --protected-mode no", e.address)
		}
	}
	return nil
}

func loadTLS(settings *config.Values) (*tls.Config, error) {
	isWanted := settings.TLSPort != 0 || settings.HTTPTLS == "yes" || settings.ClusterTLS == "yes"
	if !isWanted && settings.TLSCertFile == "" {
		return nil, nil
	}
	if !isWanted || settings.TLSCertFile == "" || settings.TLSKeyFile == "" {
		return nil, errors.New("TLS needs all of --tls-port, --tls-cert-file and --tls-key-file; --http-tls or --cluster-tls can take the place of --tls-port")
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
	secure.ClientCAs, err = config.LoadAuthorities(settings.TLSCAFile)
	return secure, err
}

// consoleTLS derives the settings for --http-addr from those for clients. It returns nil for plain HTTP.
func consoleTLS(settings *config.Values, forClients *tls.Config) *tls.Config {
	if settings.HTTPTLS != "yes" {
		return nil
	}
	// HTTP/2 is not offered, because the limit on connections would then no longer bound the requests.
	secure := &tls.Config{Certificates: forClients.Certificates, NextProtos: []string{"http/1.1"}}
	if forClients.ClientAuth == tls.RequireAndVerifyClientCert && settings.HTTPAuthClients != "no" {
		// Probes have no certificate, so the handshake passes without one, and the routes with data insist on it.
		secure.ClientAuth, secure.ClientCAs = tls.VerifyClientCertIfGiven, forClients.ClientCAs
	}
	return secure
}

// clientCapacity keeps clients from taking the descriptors that the log needs.
func clientCapacity() int {
	const reserved = 192 + web.MaxConnections
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // It fails only on bad arguments.
	return max(1, int(min(limit.Cur, math.MaxInt32))-reserved)
}
