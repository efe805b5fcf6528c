package server

import (
	"bytes"
	"strings"
	"testing"

	"rankd/cmd/rankd/internal/acl"
	"rankd/cmd/rankd/internal/config"
)

func setUser(t *testing.T, s *Server, name, rules string) {
	t.Helper()
	err := s.Users().Update(name, func(user *acl.User) (*acl.User, error) {
		if user == nil {
			user, _ = acl.NewUser(name)
		}
		return user.Apply(bytes.Fields([]byte(rules)))
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAPushIsWithheldUntilARevokedClientHasBeenWoken(t *testing.T) {
	s := newTestServer(t, config.Defaults())
	setUser(t, s, "fan", "on nopass +@all &news")
	d := connect(t, s)
	d.exchange("AUTH fan any\r\nSUBSCRIBE news\r\n", "+OK\r\n*3\r\n$9\r\nsubscribe\r\n$4\r\nnews\r\n:1\r\n", WaitInput)
	setUser(t, s, "fan", "+get &more")
	s.Publish([]byte("news"), []byte("1"))
	d.client.SendPushes()
	d.expect("*3\r\n$7\r\nmessage\r\n$4\r\nnews\r\n$1\r\n1\r\n", WaitInput)

	setUser(t, s, "fan", "resetchannels")
	s.Publish([]byte("news"), []byte("2"))
	d.client.SendPushes()
	d.awaitWake()
	d.expect("", Closed)
}

func TestACommandThatWaitedForItsBatchIsCheckedAgain(t *testing.T) {
	s := newTestServer(t, config.Defaults())
	setUser(t, s, "fan", "on nopass +@all ~* &news")
	d := connect(t, s)
	d.exchange("AUTH fan any\r\n", "+OK\r\n", WaitInput)
	d.send("SET a 1\r\nSUBSCRIBE news\r\n")
	setUser(t, s, "fan", "resetkeys resetchannels")
	d.runUntilIdle()
	d.expect("-NOPERM No permissions to access a key\r\n-NOPERM No permissions to access a channel\r\n", WaitInput)
}

func TestRightsCostNoAllocationForEachCall(t *testing.T) {
	s := newTestServer(t, config.Defaults())
	setUser(t, s, "game", "on nopass +@read ~other ~game:*")
	d := connect(t, s)
	const calls = 100
	pipeline, replies := strings.Repeat("*2\r\n$5\r\nZCARD\r\n$6\r\ngame:1\r\n", calls), strings.Repeat(":0\r\n", calls)
	measure := func() float64 { return testing.AllocsPerRun(20, func() { d.exchange(pipeline, replies, WaitInput) }) }
	unrestricted := measure()
	d.exchange("AUTH game any\r\n", "+OK\r\n", WaitInput)
	if restricted := measure(); restricted-unrestricted >= calls/2 {
		t.Errorf("%d calls made %v allocations with restricted rights, and %v without", calls, restricted, unrestricted)
	}
}
