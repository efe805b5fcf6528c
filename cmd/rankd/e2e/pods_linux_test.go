package e2e

import (
	"debug/elf"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"
)

// runIsolated runs the calling test again in namespaces of its own, and reports whether this is that second run.
// There the test has a private loopback network with every port free, and may change a child's root folder.
func runIsolated(t *testing.T) (isInside bool) {
	const marker = "E2E_ISOLATED"
	if os.Getenv(marker) != "" {
		raiseLoopback(t)
		return true
	}
	must(t, readSources())
	cannotRun := t.Skipf
	if os.Getenv("CI") != "" {
		cannotRun = t.Fatalf
	}
	program, err := elf.Open(binary)
	must(t, err)
	defer func() { _ = program.Close() }()
	if program.Section(".interp") != nil {
		cannotRun("the image has no C library, so this test needs CGO_ENABLED=0")
	}
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=5m", "-binary", binary)
	again.Env = append(os.Environ(), marker+"=1")
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if output, err := again.CombinedOutput(); again.Process == nil {
		cannotRun("this system allows no user namespaces: %v", err)
	} else if err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	return false
}

func raiseLoopback(t *testing.T) {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	must(t, err)
	request, err := unix.NewIfreq("lo")
	must(t, err)
	request.SetUint16(unix.IFF_UP)
	must(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request))
	must(t, unix.Close(socket))
}

const nameServerHost = "127.0.0.10"

// nameServer stands in for the DNS of a Kubernetes cluster.
type nameServer struct {
	mu        sync.Mutex
	addresses map[string]netip.Addr
	questions map[string]int
}

func startNameServer(t *testing.T) *nameServer {
	socket, err := net.ListenPacket("udp", nameServerHost+":53")
	must(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	s := &nameServer{addresses: map[string]netip.Addr{}, questions: map[string]int{}}
	go func() {
		for buffer := make([]byte, 1500); ; {
			n, from, err := socket.ReadFrom(buffer)
			if err != nil {
				return
			}
			var message dnsmessage.Message
			if message.Unpack(buffer[:n]) == nil && len(message.Questions) == 1 {
				s.answer(&message)
				packed, _ := message.Pack()
				_, _ = socket.WriteTo(packed, from) // The resolver asks again.
			}
		}
	}()
	return s
}

func (s *nameServer) answer(message *dnsmessage.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	question := message.Questions[0]
	name := strings.TrimSuffix(question.Name.String(), ".")
	s.questions[name]++
	message.Response, message.Authoritative, message.Additionals = true, true, nil
	if address, found := s.addresses[name]; !found {
		message.RCode = dnsmessage.RCodeNameError
	} else if question.Type == dnsmessage.TypeA {
		header := dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}
		message.Answers = []dnsmessage.Resource{{Header: header, Body: &dnsmessage.AResource{A: address.As4()}}}
	}
}

func (s *nameServer) publish(p *pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addresses[p.fullName] = p.ip
}

func (s *nameServer) withdraw(p *pod) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.addresses, p.fullName)
}

// awaitQuestions waits until the pods have looked up each of these pods several more times.
func (s *nameServer) awaitQuestions(t *testing.T, pods []*pod) {
	s.mu.Lock()
	clear(s.questions)
	s.mu.Unlock()
	eventually(t, "the pods look for each other", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return !slices.ContainsFunc(pods, func(p *pod) bool { return s.questions[p.fullName] < 6 })
	})
}

// statefulSet holds the fields of the manifest that the tests act on.
type statefulSet struct {
	Metadata struct{ Name string }
	Spec     struct {
		Replicas            int
		ServiceName         string `yaml:"serviceName"`
		PodManagementPolicy string `yaml:"podManagementPolicy"`
		Template            podManifest
	}
}

type podManifest struct {
	Spec struct{ Containers []container }
}

type container struct {
	Args []string
	Env  []struct {
		Name, Value string
		From        struct {
			Field struct {
				Path string `yaml:"fieldPath"`
			} `yaml:"fieldRef"`
			Secret struct{ Name, Key string } `yaml:"secretKeyRef"`
		} `yaml:"valueFrom"`
	}
	Ports []struct {
		Name   string
		Number uint16 `yaml:"containerPort"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Startup   probe `yaml:"startupProbe"`
	Liveness  probe `yaml:"livenessProbe"`
	Readiness probe `yaml:"readinessProbe"`
	Resources struct {
		Limits struct{ Memory string }
	}
}

type probe struct {
	Get struct{ Path, Port string } `yaml:"httpGet"`
}

// readManifest reads the first document of a file.
func readManifest[T statefulSet | service | podManifest](t *testing.T, name string) (manifest T) {
	must(t, yaml.Unmarshal([]byte(readText(t, "../deploy/"+name)), &manifest))
	return manifest
}

type service struct {
	Metadata struct{ Name string }
	Spec     struct {
		ClusterIP       string `yaml:"clusterIP"`
		PublishNotReady bool   `yaml:"publishNotReadyAddresses"`
	}
}

const (
	podNamespace = "games"
	podPassword  = "sesame"
)

// pod runs the manifest's container as a process, in a root folder that holds only what the image and the volumes would.
type pod struct {
	*process
	container
	imageEnv             []string
	name, fullName, root string
	password             string // what the secret holds
	ip                   netip.Addr
}

// newPod copies the files of tlsDir into the volume for the certificates.
func newPod(t *testing.T, set statefulSet, ordinal int, imageEnv []string, tlsDir string) *pod {
	p := &pod{process: &process{t: t}, container: set.Spec.Template.Spec.Containers[0], imageEnv: imageEnv, root: t.TempDir(), password: podPassword}
	p.name = fmt.Sprint(set.Metadata.Name, "-", ordinal)
	p.fullName = fmt.Sprintf("%s.%s.%s.svc.cluster.local", p.name, set.Spec.ServiceName, podNamespace)
	must(t, os.WriteFile(filepath.Join(p.root, "rankd"), []byte(readText(t, binary)), 0o700))
	must(t, os.Mkdir(filepath.Join(p.root, "etc"), 0o700))
	resolver := fmt.Sprintf("search %s.svc.cluster.local svc.cluster.local cluster.local\nnameserver %s\noptions ndots:5\n", podNamespace, nameServerHost)
	must(t, os.WriteFile(filepath.Join(p.root, "etc/resolv.conf"), []byte(resolver), 0o600))
	must(t, os.Mkdir(p.volume("data"), 0o700))
	must(t, os.CopyFS(p.volume("tls"), os.DirFS(tlsDir)))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s:\n%s", p.name, p.output())
		}
	})
	return p
}

func (p *pod) volume(name string) string {
	for _, mount := range p.Mounts {
		if mount.Name == name {
			return filepath.Join(p.root, mount.Path)
		}
	}
	p.t.Fatalf("the container does not mount %s", name)
	return ""
}

func (p *pod) emptyVolume() {
	must(p.t, os.RemoveAll(p.volume("data")))
	must(p.t, os.Mkdir(p.volume("data"), 0o700))
}

// command prepares the image's program with the container's environment, as `kubectl exec` does.
func (p *pod) command(args ...string) *exec.Cmd {
	cmd := exec.Command("/rankd")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", slices.Clone(p.imageEnv), &syscall.SysProcAttr{Chroot: p.root}
	sources := map[string]string{"metadata.name": p.name, "metadata.namespace": podNamespace, "rankd-password/password": p.password}
	// The pods share one network, so each listens on its own address where the manifest says all addresses.
	replacements := []string{"0.0.0.0", p.ip.String()}
	for _, v := range p.Env {
		value := v.Value + sources[v.From.Field.Path] + sources[v.From.Secret.Name+"/"+v.From.Secret.Key]
		cmd.Env = append(cmd.Env, v.Name+"="+value)
		replacements = append(replacements, "$("+v.Name+")", value)
	}
	for _, arg := range args {
		cmd.Args = append(cmd.Args, strings.NewReplacer(replacements...).Replace(arg))
	}
	return cmd
}

// startAt does not wait for the process.
func (p *pod) startAt(ip netip.Addr) {
	p.ip = ip
	started := &process{t: p.t, cmd: p.command(p.Args...), exited: make(chan struct{})}
	started.cmd.Stdout, started.cmd.Stderr = started, started
	must(p.t, started.cmd.Start())
	go func() {
		_ = started.cmd.Wait()
		close(started.exited)
	}()
	p.t.Cleanup(func() {
		_ = started.cmd.Process.Kill() // It may have exited already.
		<-started.exited
	})
	p.process = started
}

func (p *pod) addressOf(port string) string {
	for _, listed := range p.Ports {
		if listed.Name == port {
			return netip.AddrPortFrom(p.ip, listed.Number).String()
		}
	}
	p.t.Fatalf("the container has no port named %s", port)
	return ""
}

func (p *pod) passes(check probe) bool {
	if !p.running() {
		p.t.Fatalf("%s has exited", p.name)
	}
	response, err := http.Get("http://" + p.addressOf(check.Get.Port) + check.Get.Path)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

func (p *pod) await(check probe) {
	p.t.Helper()
	eventually(p.t, p.name+" passes "+check.Get.Path, func() bool { return p.passes(check) })
}

func (p *pod) dial() *connection {
	socket, err := net.Dial("tcp", p.addressOf("redis"))
	must(p.t, err)
	return newConnection(p.t, socket)
}

// ask sends one command on a connection of its own.
func (p *pod) ask(line string) string {
	c := p.dial()
	defer func() { _ = c.Close() }()
	c.expect("AUTH "+p.password, "+OK")
	return c.do(line).String()
}
