package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/conn"
	"rankd/raftfsm"
)

var nodeIDPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

func listenForNodes(settings *config.Values) (raftfsm.ClusterOptions, error) {
	options, address, err := readCluster(settings)
	if err == nil && address != nil {
		options.Listener, err = conn.Listen(address)
	}
	return options, err
}

// readCluster checks the flags for a cluster. The address to listen on is nil for a node on its own.
func readCluster(settings *config.Values) (options raftfsm.ClusterOptions, address *net.TCPAddr, err error) {
	options.ElectionTimeout = time.Duration(settings.ElectionMilliseconds) * time.Millisecond
	options.Group = settings.Group
	self := &options.Self
	self.Name, self.Replica = settings.NodeID, settings.Replica == "yes"
	switch {
	case !nodeIDPattern.MatchString(self.Name):
		return options, nil, fmt.Errorf("--node-id %q: use up to 63 letters, digits, dots, dashes and underscores", self.Name)
	case settings.Peers != "" && settings.Join != "":
		return options, nil, errors.New("give --peers or --join, not both")
	case settings.RaftAddress == "" && (settings.Peers+settings.Join+settings.RaftAdvertised+settings.RaftCertFile != "" || self.Replica):
		return options, nil, errors.New("a node of a cluster needs --raft-addr")
	case settings.RaftAddress == "":
		self.ClientAddress, err = clientAddress(settings, "127.0.0.1")
		return options, nil, err
	}
	address, err = net.ResolveTCPAddr("tcp", settings.RaftAddress)
	if err != nil {
		return options, nil, fmt.Errorf("--raft-addr: %w", err)
	}
	listed, err := readSeeds(settings, &options)
	self.Address = cmp.Or(settings.RaftAdvertised, listed, settings.RaftAddress)
	host, errOwn := reachableHost("--raft-advertise", self.Address)
	var errClient, errTLS error
	self.ClientAddress, errClient = clientAddress(settings, host)
	options.TLS, errTLS = loadNodeTLS(settings)
	err = cmp.Or(err, errOwn, errClient, errTLS)
	if err == nil && options.TLS == nil && !address.IP.IsLoopback() && settings.RaftInsecure != "yes" {
		err = fmt.Errorf("%s is beyond loopback, where anyone could read and change the data; give --raft-cert-file, or --raft-insecure", address)
	}
	return options, address, err
}

// readSeeds sets the addresses of the other nodes, and returns this node's own address in --peers.
func readSeeds(settings *config.Values, options *raftfsm.ClusterOptions) (own string, err error) {
	if settings.Join != "" {
		options.Seeds = []string{settings.Join}
		_, err = reachableHost("--join", settings.Join)
	}
	options.MayFound = settings.Peers != ""
	if !options.MayFound {
		return "", err
	}
	names, addresses := map[string]bool{}, map[string]bool{}
	for peer := range strings.SplitSeq(settings.Peers, ",") {
		name, address, _ := strings.Cut(strings.TrimSpace(peer), "=")
		if _, err := reachableHost("", address); err != nil || !nodeIDPattern.MatchString(name) {
			return "", fmt.Errorf("--peers: %q is not id=host:port", peer)
		} else if names[name] || addresses[address] {
			return "", fmt.Errorf("--peers: %q repeats an id or an address", peer)
		}
		names[name], addresses[address] = true, true
		if name == settings.NodeID {
			own = address
		} else {
			options.Seeds = append(options.Seeds, address)
		}
	}
	if own == "" {
		return "", fmt.Errorf("--peers lacks this node, %s; give --node-id", settings.NodeID)
	}
	return own, nil
}

func reachableHost(flag, address string) (string, error) {
	host, port, _ := net.SplitHostPort(address)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" || net.ParseIP(host).IsUnspecified() {
		return "", fmt.Errorf("others cannot connect to %q; give %s a host:port", address, flag)
	}
	return host, nil
}

// clientAddress returns the address that clients are told. It prefers the host in --bind, unless that is a wildcard.
func clientAddress(settings *config.Values, host string) (string, error) {
	if bound := strings.Fields(settings.Bind); len(bound) == 1 && !net.ParseIP(bound[0]).IsUnspecified() {
		host = bound[0]
	}
	address := cmp.Or(settings.Advertised, net.JoinHostPort(host, strconv.Itoa(cmp.Or(settings.Port, settings.TLSPort))))
	_, err := reachableHost("--advertise", address)
	return address, err
}

func loadNodeTLS(settings *config.Values) (*tls.Config, error) {
	if settings.RaftCertFile+settings.RaftKeyFile+settings.RaftCAFile == "" {
		return nil, nil
	}
	if settings.RaftCertFile == "" || settings.RaftKeyFile == "" || settings.RaftCAFile == "" {
		return nil, errors.New("TLS between nodes needs all of --raft-cert-file, --raft-key-file and --raft-ca-cert-file")
	}
	certificate, err := tls.LoadX509KeyPair(settings.RaftCertFile, settings.RaftKeyFile)
	if err != nil {
		return nil, fmt.Errorf("--raft-cert-file and --raft-key-file: %w", err)
	}
	authorities, err := config.LoadAuthorities(settings.RaftCAFile)
	return &tls.Config{
		Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13,
		RootCAs: authorities, ClientCAs: authorities, ClientAuth: tls.RequireAndVerifyClientCert,
	}, err
}
