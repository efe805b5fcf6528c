package engine

import (
	"bytes"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"rankd/engine/internal/users"
	"rankd/engine/resp"
)

func (c *client) editUsers(edits ...UserEdit) reply {
	return c.send(&Request{Calls: []Call{EditUsers(edits)}, Out: &resp.Writer{LimitBytes: c.limitBytes}})[0]
}

func TestEditsOfUsersApplyWholeAndOnlyToTheExpectedData(t *testing.T) {
	c := newClient(t, tinyLayout())
	expectPrefix(t, c.editUsers(UserEdit{"ann", "", "1"}), "-ERR 'acl.edit' needs feature level 2")
	c.upgrade()
	expectPrefix(t, c.editUsers(UserEdit{"bob", "", "1"}, UserEdit{"ann", "", "1"}), "1")
	expectPrefix(t, c.editUsers(UserEdit{"ann", "1", "2"}, UserEdit{"bob", "0", "2"}), "0")
	expectPrefix(t, c.editUsers(UserEdit{"ann", "", "2"}), "0")
	expectPrefix(t, c.editUsers(UserEdit{"bob", "1", ""}), "1")
	large := strings.Repeat("x", 600<<10) // A snapshot holds this in several pieces.
	expectPrefix(t, c.editUsers(UserEdit{"bob", "", large}), "1")
	expectPrefix(t, c.editUsers(UserEdit{"cat", "", strings.Repeat("x", users.MaxBytes)}), "-ERR all users together")
	var crowd []UserEdit
	for i := range users.MaxUsers - 1 {
		crowd = append(crowd, UserEdit{strconv.Itoa(i), "", "1"})
	}
	expectPrefix(t, c.editUsers(crowd...), "-ERR there may be at most")
	c.runAll("SWAPDB 0 1; FLUSHALL")

	var snapshot, file bytes.Buffer
	saving := c.engine.Snapshot()
	errSave := saving.Save(&snapshot)
	saving.Close()
	extracted, errRead := ReadUsers(bytes.NewReader(snapshot.Bytes()))
	replayed, restored := newClient(t, tinyLayout()), newClient(t, tinyLayout())
	replayed.replay(c.log...)
	errFile := c.engine.Users().Save(&file)
	loaded, errLoad := LoadUsers(&file)
	if err := errors.Join(errSave, errRead, errFile, errLoad, restored.engine.Restore(&snapshot)); err != nil {
		t.Fatal(err)
	}
	want := &Users{Version: 4, Records: []UserRecord{{3, "ann", "1"}, {5, "bob", large}}}
	for source, got := range map[string]*Users{
		"engine": c.engine.Users(), "replay": replayed.engine.Users(), "restore": restored.engine.Users(), "extraction": extracted, "file": loaded,
	} {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("the %s has %.10v", source, got)
		}
	}
}

// keyGuard refuses the key "private" to every user.
type keyGuard struct{ noGuard }

func (keyGuard) CheckCall(_ User, _ Caller, call *Call, _ Place) error {
	if string(call.Args[1]) == "private" {
		return errors.New("NOPERM")
	}
	return nil
}

func TestOnlyCallsThatWereCheckedAgainstOlderUsersAreCheckedAgain(t *testing.T) {
	c := newLevel2Client(t)
	c.engine.SetGuard(keyGuard{})
	c.editUsers(UserEdit{"ann", "", "1"})
	current, outdated := User{ID: DefaultUserID, Version: 1}, User{ID: DefaultUserID}
	forward := func(request *Request) *Request {
		forwarder := c.engine.NewForwarder()
		forwarder.Add(request)
		received, release, err := c.engine.Receive(forwarder.Message(true))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(release)
		return &received[0]
	}
	forwardAtLevel1 := func(request *Request) *Request {
		received, err := ReadForwarded(c.engine.AppendForwarded(nil, request))
		if err != nil {
			t.Fatal(err)
		}
		return &received[0]
	}
	local := func(request *Request) *Request { return request }
	for _, line := range []string{"GET private", "SET private 1", `EVAL "return redis.pcall('get', 'private')" 0`} {
		for i, test := range []struct {
			user      User
			route     func(*Request) *Request
			isRefused bool
		}{
			{User{}, local, false}, {current, local, false}, {outdated, local, true},
			{User{}, forward, false}, {current, forward, false}, {outdated, forward, true}, {outdated, forwardAtLevel1, true},
		} {
			request := c.request(parseLine(line))
			request.User = test.user
			if got := c.send(test.route(request))[0]; (got.String() == "-NOPERM") != test.isRefused {
				t.Errorf("case %d: %s gave %s", i, line, got)
			}
		}
	}

	request := c.request(parseLines("SET private 2; SET public 2")...)
	request.Calls, request.User = []Call{Exec(request.Calls, Watches{})}, outdated
	expectPrefix(t, c.send(request)[0], "[-NOPERM +OK]")
	replayed := newClient(t, tinyLayout())
	replayed.replay(c.log...)
	replayed.expect("MGET private public", `["1" "2"]`)
}

// commandGuard refuses KEYS and FLUSHALL to every user.
type commandGuard struct{ noGuard }

func (commandGuard) CheckCall(_ User, _ Caller, call *Call, _ Place) error {
	if name := call.Command.Name; name == "keys" || name == "flushall" {
		return errors.New("NOPERM " + name)
	}
	return nil
}

func TestACallThatCoversAGroupIsCheckedAgainAsItsOwnCommand(t *testing.T) {
	c := newLevel2Client(t)
	c.engine.SetGuard(commandGuard{})
	c.editUsers(UserEdit{"ann", "", "1"})
	c.enableSharding()
	c.run("SET k v")
	cover := func(line string, version int) reply {
		request := c.request(parseLine(line))
		request.Calls[0], request.User = CoveringCall(request.Calls[0]), User{ID: DefaultUserID, Version: version, IsRestricted: true}
		return c.send(request)[0]
	}
	expectPrefix(t, cover("KEYS *", 0), "-NOPERM keys")
	expectPrefix(t, cover("FLUSHALL", 0), "-NOPERM flushall")
	expectPrefix(t, cover("DBSIZE", 0), `["0-16383" 1]`)
	expectPrefix(t, cover("FLUSHALL", 1), `["0-16383" +OK]`)
}
