package engine

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/leaderboard/rules"
	"rankd/engine/internal/number"
	"rankd/engine/internal/value/sets"
	"rankd/engine/internal/wire"
	"rankd/engine/resp"
)

// spreadStep is a command with which the driver of spread boards reaches a head or a part. Its arguments are that
// key, the latest log time that the driver has seen, and the question as JSON. So the names of the fields of
// questions are part of the log's format. The reply is a stepReply as JSON.
type spreadStep[Question, Answer any] struct{ command *Command }

type stepReply[Answer any] struct {
	Time   int // the log time of the group
	Answer Answer
}

// seasonPlanner is a question that needs season boundaries from the leader.
type seasonPlanner interface {
	planSeasons(plan *command.SeasonPlan, key []byte)
}

func newSpreadStep[Q, A any](name string, flags command.Flags, answer func(x *executor, key keyspace.Key, question *Q) A) spreadStep[Q, A] {
	definition := command.Definition{
		Spec:   command.Spec{Name: name, Arity: 4, Flags: flags, Keys: command.Keys{First: 1, Last: 1, Step: 1}},
		Spread: command.SpreadStep,
	}
	definition.Run = func(ctx *command.Context, args [][]byte) error {
		x, question := ctx.Runtime.(commandRuntime).x, new(Q)
		time, isNumber := number.ParseInt(args[2])
		if !isNumber || json.Unmarshal(args[3], question) != nil || ctx.Slots == nil {
			return command.Errorf("ERR the step '%s' is malformed", name)
		}
		if flags&command.ReadOnly == 0 {
			x.raiseCounters(time, 0)
		}
		reply := stepReply[A]{Answer: answer(x, *ctx.Lookup(0, args[1]), question), Time: ctx.Space.Time()}
		ctx.Out.Bulk(encodeJSON(&reply))
		return nil
	}
	if _, plans := any(new(Q)).(seasonPlanner); plans {
		definition.Flags |= command.PlansSeasons
		definition.PlanSeasons = func(plan *command.SeasonPlan, args [][]byte) {
			question, raised := new(Q), *plan
			time, _ := number.ParseInt(args[2])
			raised.Now = max(plan.Now, time)
			if json.Unmarshal(args[3], question) == nil {
				any(question).(seasonPlanner).planSeasons(&raised, args[1])
			}
		}
	}
	return spreadStep[Q, A]{register(definition.Since(controlLevel))}
}

func encodeJSON[T any](value *T) []byte {
	encoded, _ := json.Marshal(value) // The types of steps and notes hold nothing that could fail.
	return encoded
}

// askEach puts one question to several keys at once. After an error, the step may have run for any of them.
func (s spreadStep[Q, A]) askEach(t *spreadTask, keys [][]byte, question Q) ([]A, error) {
	return s.send(t, keys, slices.Repeat([][]byte{encodeJSON(&question)}, len(keys)))
}

// send is like askEach, with an encoded question for each key.
func (s spreadStep[Q, A]) send(t *spreadTask, keys, questions [][]byte) (answers []A, err error) {
	time, request := strconv.AppendInt(nil, int64(t.time), 10), Request{Out: newUnlimitedWriter(false)}
	for i, key := range keys {
		request.Calls = append(request.Calls, s.command.call(key, time, questions[i]))
	}
	t.link.Run(&request)
	for rest := request.Out.Buffer; len(answers) < len(keys); {
		var reply stepReply[A]
		line, body, _ := bytes.Cut(rest, []byte("\r\n"))
		if text, isError := bytes.CutPrefix(line, []byte("-")); isError {
			return nil, command.Error(text)
		}
		body, rest, _ = bytes.Cut(body, []byte("\r\n")) // JSON escapes line breaks.
		if json.Unmarshal(body, &reply) != nil {
			return nil, command.Errorf("ERR the reply to the step '%s' is malformed", s.command.Name)
		}
		t.time, answers = max(t.time, reply.Time), append(answers, reply.Answer)
	}
	return answers, nil
}

func (s spreadStep[Q, A]) ask(t *spreadTask, key []byte, question Q) (answer A, err error) {
	answers, err := s.askEach(t, [][]byte{key}, question)
	if err != nil {
		return answer, err
	}
	return answers[0], nil
}

func newUnlimitedWriter(resp3 bool) *resp.Writer {
	const limitBytes = 1<<31 - 1
	return &resp.Writer{RESP3: resp3, LimitBytes: limitBytes}
}

// notDone rewords the failure of a step that may have run, but that has certainly not done the client's command.
func notDone(err error) error {
	if reason, isUnknown := strings.CutPrefix(err.Error(), "UNKNOWN "); isUnknown {
		return errors.New("TRYAGAIN the board was not changed, because a step failed: " + reason)
	}
	return err
}

// sentConfig is the config of a head or a part as it travels in steps: without the list of archives.
type sentConfig struct{ rules.BoardConfig }

func sentConfigOf(key *keyspace.Key) *sentConfig {
	sent := &sentConfig{sets.CopyOfConfig(key)}
	sent.Archived = nil
	return sent
}

// MarshalText implements encoding.TextMarshaler.
func (c sentConfig) MarshalText() ([]byte, error) {
	encoded := c.AppendExtension(c.AppendTo(nil))
	if c.Spread != nil {
		encoded = c.Spread.AppendTo(encoded)
	}
	return base64.StdEncoding.AppendEncode(nil, encoded), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *sentConfig) UnmarshalText(text []byte) error {
	encoded, err := base64.StdEncoding.AppendDecode(nil, text)
	r := wire.Reader{Data: encoded, Err: err}
	c.Read(&r)
	c.ReadExtension(&r)
	if len(r.Data) > 0 {
		c.Spread = rules.ReadSpread(&r)
	}
	return r.Err
}
