package main

import (
	"slices"
	"strings"
	"testing"

	"rankd/cmd/rankd/internal/config"
)

// The test opens no socket, so even a broken check cannot expose anything.
func TestClusterFlagsAreChecked(t *testing.T) {
	for flags, want := range map[string]string{
		"raft-addr=0.0.0.0:7001 raft-advertise=127.0.0.1:7001":                   "beyond loopback",
		"raft-addr=0.0.0.0:7001 raft-advertise=127.0.0.1:7001 raft-insecure=yes": "",
		"raft-addr=:7001 raft-insecure=yes":                                      "--raft-advertise",
		"join=127.0.0.1:7001":                                                    "needs --raft-addr",
		"raft-addr=127.0.0.1:7001 peers=n2=127.0.0.1:7002":                       "lacks this node",
		"raft-addr=127.0.0.1:7001 peers=n1=127.0.0.1:7001,n2":                    "is not id=host:port",
		"raft-addr=127.0.0.1:7001 peers=n1=127.0.0.1:7001,n2=127.0.0.1:7001":     "repeats",
		"raft-addr=127.0.0.1:7001 raft-cert-file=a":                              "needs all of",
		"node-id=a/b": "--node-id",
	} {
		settings := config.Defaults()
		for flag := range strings.FieldsSeq(flags) {
			name, value, _ := strings.Cut(flag, "=")
			setting := config.All()[slices.IndexFunc(config.All(), func(s config.Setting) bool { return s.Name == name })]
			if err := setting.Set(settings, value); err != nil {
				t.Fatal(err)
			}
		}
		if _, _, err := readCluster(settings); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", flags, err, want)
		}
	}
}
