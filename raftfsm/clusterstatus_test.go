package raftfsm

import (
	"encoding/json"
	"reflect"
	"testing"

	"rankd/raftfsm/internal/cluster"
)

func TestExportedStatusHasEveryFieldOfTheExchangedStatus(t *testing.T) {
	exchanged := cluster.Status{
		Cluster: "c", Self: Member{ID: "a"}, Leader: Member{ID: "b"}, Term: 1, LastIndex: 2, CommitIndex: 3, LeaderSilence: 4,
		Members: []cluster.MemberStatus{{Voter: true}}, Level: 5, Release: Release{Version: "v"}, Clock: 6, Group: "g",
	}
	for field, value := range reflect.ValueOf(exchanged).Fields() {
		if value.IsZero() {
			t.Fatalf("the test does not set %s", field.Name)
		}
	}
	want, err := json.Marshal(exchanged)
	must(t, err)
	got, err := json.Marshal(exportStatus(exchanged))
	must(t, err)
	if string(got) != string(want) {
		t.Errorf("the exported status is %s, want %s", got, want)
	}
}
