package e2e

import (
	"strings"
	"testing"
)

func TestMessagesReachChannelsAndPatterns(t *testing.T) {
	p := start(t, t.TempDir())
	c, plain, pushed := p.connect(), p.connect(), p.connect()
	plain.expect("SUBSCRIBE news", "[subscribe news :1]")
	pushed.do("HELLO 3")
	pushed.expect("PSUBSCRIBE n*", ">[psubscribe n* :1]")

	c.expect("PUBLISH news one", ":2")
	c.expect(`EVAL "return redis.call('publish','news','two')" 0`, ":2")
	c.expect("WATCH guard", "+OK")
	c.expect("SET guard 1", "+OK")
	c.send("MULTI\r\nPUBLISH news never\r\nEXEC\r\nMULTI\r\nPUBLISH news three\r\nEXEC\r\n")
	c.expectNext("+OK", "+QUEUED", "nil", "+OK", "+QUEUED", "[:2]")
	plain.expectNext("[message news one]", "[message news two]", "[message news three]")
	pushed.expectNext(">[pmessage n* news one]", ">[pmessage n* news two]", ">[pmessage n* news three]")

	pushed.expect("GET guard", "1")
	plain.send("GET guard\r\nPING\r\nUNSUBSCRIBE\r\nGET guard\r\n")
	plain.expectNext("-ERR Can't execute 'get'", "[pong ]", "[unsubscribe news :0]", "1")
	must(t, pushed.Close())
	c.awaitInfo("pubsub_patterns", 0)
}

func TestSlowSubscriberIsDroppedAndHoldsUpNobody(t *testing.T) {
	p := start(t, t.TempDir(), "--client-output-limit", "4mb")
	c, slow, quick := p.connect(), p.connect(), p.connect()
	slow.do("SUBSCRIBE news")
	quick.do("SUBSCRIBE news")
	message := encode("PUBLISH", "news", strings.Repeat("x", 256<<10))
	for range 200 {
		c.send(message)
		c.expectNext(":")
		quick.expectNext("[message news xxx")
	}
	c.awaitInfo("pubsub_clients", 1)
	c.awaitInfo("client_output_buffer_limit_disconnections", 1)
}
