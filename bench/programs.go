package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const versionTimeout = 10 * time.Second

// A program is an executable that was found and answered --version.
type program struct {
	name    string
	path    string
	version string
	// args come after the port, address and folder that every server is given.
	args []string
}

// A peer is a server that rankd is compared with.
type peer struct {
	// name is also the start of the server's --version line.
	name string
	flag string
	// packageName is both the conda-forge package and the executable in it.
	packageName string
	// release is the version that the published figures are measured against.
	release string
}

var (
	redisPeer  = peer{name: "Redis", flag: "--redis", packageName: "redis-server", release: "8.8"}
	valkeyPeer = peer{name: "Valkey", flag: "--valkey", packageName: "valkey-server", release: "9.1"}
)

// peerArgs make a peer sync before it replies, as rankd does, and spare it all
// background work.
var peerArgs = []string{
	"--appendonly", "yes",
	"--appendfsync", "always",
	"--save", "",
	"--auto-aof-rewrite-percentage", "0",
	"--maxclients", maxClients,
}

const (
	maxClients = "10100"
	// volatileName is the report's name for Redis with persistence off. The report shows its figures, but
	// gives no ratio to it.
	volatileName = "Redis, not durable"
)

// threadedName is the report's name for Valkey with threadedArgs. It counts as one more peer.
const threadedName = "Valkey, 2 I/O threads"

var threadedArgs = append(slices.Clone(peerArgs), "--io-threads", "2")

var volatileArgs = []string{"--appendonly", "no", "--save", ""}

func findProgram(ctx context.Context, name, pathOrCommand string) (program, error) {
	path, err := exec.LookPath(pathOrCommand)
	if err != nil {
		return program{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	output, err := childCommand(ctx, path, "--version").Output()
	if err != nil {
		return program{}, fmt.Errorf("%s --version: %w", path, err)
	}
	version, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
	return program{name: name, path: path, version: version}, nil
}

func (p peer) find(ctx context.Context, pathOrCommand string) (program, error) {
	found, err := findProgram(ctx, p.name, pathOrCommand)
	if err == nil {
		err = p.checkIdentity(found)
	}
	if err != nil {
		return program{}, fmt.Errorf("%s is missing (%w); %s", p.name, err, p.installHint(p.flag, p.packageName))
	}
	found.args = peerArgs
	return found, nil
}

// checkIdentity is needed because Valkey installs itself as redis-server too.
func (p peer) checkIdentity(found program) error {
	if !strings.HasPrefix(found.version, p.name+" server ") {
		return fmt.Errorf("%s says it is %q", found.path, found.version)
	}
	return nil
}

func (p peer) isUsualRelease(found program) bool {
	return strings.Contains(found.version, " v="+p.release+".")
}

func (p peer) installHint(flag, executable string) string {
	return fmt.Sprintf("install it with `micromamba create -p DIR -c conda-forge %s=%s` and pass `%s DIR/bin/%s`",
		p.packageName, p.release, flag, executable)
}

// A programSet holds the programs that take part in a comparison.
type programSet struct {
	// servers holds rankd, then the peers that were found.
	servers        []program
	redisBenchmark program
	warnings       []string
}

func findPrograms(ctx context.Context, opts options) (programSet, error) {
	rankd, err := findProgram(ctx, "rankd", opts.rankdPath)
	if err != nil {
		return programSet{}, fmt.Errorf("rankd is missing (%w); run `make build` or pass --rankd", err)
	}
	redisBenchmark, err := findProgram(ctx, "redis-benchmark", opts.redisBenchmarkPath)
	if err != nil {
		hint := redisPeer.installHint("--redis-benchmark", "redis-benchmark")
		return programSet{}, fmt.Errorf("redis-benchmark is missing (%w); %s", err, hint)
	}
	rankd.args = []string{"--maxclients", maxClients}
	l := programSet{servers: []program{rankd}, redisBenchmark: redisBenchmark}
	l.addPeer(ctx, redisPeer, opts.redisPath)
	l.addPeer(ctx, valkeyPeer, opts.valkeyPath)
	return l, nil
}

func (l *programSet) addPeer(ctx context.Context, p peer, pathOrCommand string) {
	found, err := p.find(ctx, pathOrCommand)
	if err != nil {
		l.warnings = append(l.warnings, err.Error())
		return
	}
	if !p.isUsualRelease(found) {
		l.warnings = append(l.warnings, fmt.Sprintf("The published figures are measured against %s %s, and this is another release", p.name, p.release))
	}
	l.servers = append(l.servers, found)
}
