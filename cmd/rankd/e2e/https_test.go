package e2e

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"rankd/cmd/rankd/internal/testcert"
)

// tryFetch returns the status 0 if the request fails, as it does after a refused handshake.
func tryFetch(t *testing.T, url string, secure *tls.Config) (status int, body string) {
	t.Helper()
	client := &http.Client{Timeout: waitTimeout, Transport: &http.Transport{TLSClientConfig: secure.Clone(), ForceAttemptHTTP2: true, DisableKeepAlives: true}}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must(t, err)
	response, err := client.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	text, err := io.ReadAll(response.Body)
	must(t, err)
	must(t, response.Body.Close())
	if response.ProtoMajor != 1 {
		t.Errorf("%s was answered with %s, whose requests the limit on connections does not bound", url, response.Proto)
	}
	return response.StatusCode, string(text)
}

func expectSecureStatus(t *testing.T, url string, secure *tls.Config, want int) string {
	t.Helper()
	status, body := tryFetch(t, url, secure)
	if status != want {
		t.Fatalf("%s gave %d, want %d: %s", url, status, want, body)
	}
	return body
}

func expectExpiries(t *testing.T, metrics string, credentials testcert.Credentials, uses ...string) {
	t.Helper()
	const name = "\nrankd_certificate_expiry_timestamp_seconds{"
	seconds := strconv.FormatFloat(float64(credentials.Client.Certificates[0].Leaf.NotAfter.Unix()), 'g', -1, 64)
	for _, use := range uses {
		expectContains(t, metrics, fmt.Sprintf("%suse=%q} %s\n", name, use, seconds))
	}
	if n := strings.Count(metrics, name); n != len(uses) {
		t.Errorf("the metrics have %d expiries, want those of %q", n, uses)
	}
}

func TestConsoleServesHTTPSAndAsksForCertificatesOnlyForData(t *testing.T) {
	t.Parallel()
	old, renewed, address := testcert.New(t), testcert.NewLasting(t, 48*time.Hour), "127.0.0.1:"+freePort(t)
	flags := []string{"--http-addr", address, "--http-tls", "--tls-cert-file", old.CertFile, "--tls-key-file", old.KeyFile, "--tls-ca-cert-file", old.CertFile}
	p, url := start(t, t.TempDir(), flags...), "https://"+address
	expectContains(t, p.output(), url)
	anonymous := &tls.Config{RootCAs: old.Client.RootCAs}
	for _, path := range []string{"/", "/healthz", "/readyz"} {
		expectSecureStatus(t, url+path, anonymous, http.StatusOK)
	}
	expectExpiries(t, expectSecureStatus(t, url+"/metrics", anonymous, http.StatusOK), old, "server", "client_authority")
	expectContains(t, expectSecureStatus(t, url+"/api/status", anonymous, http.StatusForbidden), "client certificate")
	expectSecureStatus(t, url+"/api/status", old.Client, http.StatusOK)
	fetch(t, "http://"+address+"/api/status", http.StatusBadRequest)

	replaceCredentials(t, old, renewed)
	p.hangUp("reloaded the certificates")
	expectSecureStatus(t, url+"/api/status", renewed.Client, http.StatusOK)
	expectSecureStatus(t, url+"/api/status", &tls.Config{RootCAs: renewed.Client.RootCAs, Certificates: old.Client.Certificates}, 0)
	anonymous = &tls.Config{RootCAs: renewed.Client.RootCAs}
	expectSecureStatus(t, url+"/api/status", anonymous, http.StatusForbidden)
	expectExpiries(t, expectSecureStatus(t, url+"/metrics", anonymous, http.StatusOK), renewed, "server", "client_authority")

	p.terminate()
	start(t, t.TempDir(), append(flags, "--http-auth-clients", "no")...)
	expectSecureStatus(t, url+"/api/status", anonymous, http.StatusOK)
	launch(t, binary, t.TempDir(), "--http-addr", address, "--http-tls").expectRefusal("--tls-cert-file")
	launch(t, binary, t.TempDir(), flags[2:]...).expectRefusal("--http-tls needs --http-addr")
}
