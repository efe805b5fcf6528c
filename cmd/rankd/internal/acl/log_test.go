package acl

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestLogGroupsRecentDenialsAndStaysBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log Log
		add := func(key string) { log.Add(&Denial{Reason: DeniedKey, User: "ada", Object: key}, TopLevel, "id=1", 3) }
		expect := func(want string) {
			t.Helper()
			var got []string
			for _, e := range log.Newest(10) {
				got = append(got, fmt.Sprintf("%d:%.3sx%d", e.ID, e.Object, e.Count))
			}
			if join(got) != want {
				t.Errorf("the log is %q, want %q", got, want)
			}
		}
		add("a")
		add("b")
		add("a")
		expect("0:ax2 1:bx1")
		time.Sleep(groupingWindow + time.Second)
		add("a")
		add(strings.Repeat("c", 1<<20))
		expect("3:cccx1 2:ax1 0:ax2")
		if n := len(log.Newest(1)[0].Object); n != maxObjectBytes {
			t.Errorf("the log keeps %d bytes of a key", n)
		}
		log.Reset()
		expect("")
		if log.Count(DeniedKey) != 5 || log.Count(DeniedAuth) != 0 {
			t.Errorf("the counts are %v", log.counts)
		}
	})
}
