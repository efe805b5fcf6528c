package main

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"rankd/cmd/rankd/internal/config"
	"rankd/cmd/rankd/internal/testcert"
)

func TestReloadableCertificatesStillVerifyTheHost(t *testing.T) {
	certificate, settings := testcert.New(t), config.Defaults()
	settings.RaftCertFile, settings.RaftKeyFile, settings.RaftCAFile = certificate.CertFile, certificate.KeyFile, certificate.CertFile
	loaded, err := loadNodeTLS(settings)
	if err != nil {
		t.Fatal(err)
	}
	secure := reloadable(&new(certificates).forNodes, loaded)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	for host, want := range map[string]bool{"127.0.0.1": true, "localhost": true, "127.0.0.2": false, "other.invalid": false} {
		dialled, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		accepted, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		go func() { _, _ = io.Copy(io.Discard, tls.Server(accepted, secure)) }()
		if err := dialled.SetDeadline(time.Now().Add(time.Minute)); err != nil {
			t.Fatal(err)
		}
		dialling := secure.Clone()
		dialling.ServerName = host
		if err := tls.Client(dialled, dialling).Handshake(); (err == nil) != want {
			t.Errorf("%s gave %v", host, err)
		}
		if err := errors.Join(dialled.Close(), accepted.Close()); err != nil {
			t.Fatal(err)
		}
	}
}
