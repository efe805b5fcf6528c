package relay

import (
	"slices"
	"testing"
	"time"

	"rankd/cmd/rankd/internal/pubsub"
)

func newTestListener(hangUp func(), channels ...string) *listener {
	l := new(listener)
	l.outbox.hangUp, l.outbox.hasWork = hangUp, make(chan struct{}, 1)
	for _, channel := range channels {
		l.topics.Subscribe(pubsub.Pattern, channel, l)
	}
	return l
}

func TestAListenerResumesAfterItsPositionAndFromEachSubscription(t *testing.T) {
	var s source
	for i, text := range []string{"a1", "a2", "b3", "a4", "b5"} {
		s.publish(1+i/2, notice{Kind: published, Channel: []byte(text[:1]), Message: []byte(text)})
		s.backlog[i].at = time.Now().Add(time.Duration(i-5) * 4 * time.Second)
	}
	l := newTestListener(nil, "a", "[a]")
	s.add(l, position{Entry: 1, Index: 1}, []request{{Names: [][]byte{[]byte("b")}, Age: 10 * time.Second}})
	var got []string
	for _, n := range l.outbox.take() {
		got = append(got, string(n.Message))
	}
	if want := []string{"a2", "a4", "b5"}; !slices.Equal(got, want) {
		t.Errorf("the listener got %v, want %v", got, want)
	}
}

func TestANodeThatReadsNothingIsDroppedAndHoldsLittle(t *testing.T) {
	var s source
	var isDropped bool
	l := newTestListener(func() { isDropped = true }, "*")
	s.add(l, position{}, nil)
	message := make([]byte, 1<<20)
	for entry := range 2 * maxOutboxBytes / len(message) {
		s.publish(entry, notice{Kind: published, Channel: []byte("c"), Message: message})
	}
	if !isDropped || len(l.outbox.notices) > 0 || s.backlogBytes > maxBacklogBytes {
		t.Errorf("dropped: %v, with %d notices queued and a backlog of %d bytes", isDropped, len(l.outbox.notices), s.backlogBytes)
	}
}
