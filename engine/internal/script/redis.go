package script

import (
	"strings"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/number"
	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

const (
	redisVersion       = "8.8.0"
	redisVersionNumber = 8<<16 | 8<<8

	maxLogLevel = 3
)

// redisLibrary is the state behind the redis table.
type redisLibrary struct {
	host  Host
	resp3 bool

	// These buffers hold a command's arguments and the bytes that they point into. They are reused
	// from one command to the next.
	args   [][]byte
	buffer []byte
}

func (r *redisLibrary) table() *vm.Table {
	library := vm.NewLibrary(vm.Library{
		"call":               r.call,
		"pcall":              func(m *vm.Machine) int { reply, _ := r.run(m); return m.Return(reply) },
		"setresp":            r.setResp,
		"error_reply":        errorReply,
		"status_reply":       statusReply,
		"sha1hex":            sha1Hex,
		"log":                dropLog,
		"acl_check_cmd":      r.checkCommand,
		"replicate_commands": func(m *vm.Machine) int { return m.Return(lua.LTrue) },
	})
	for level, name := range [maxLogLevel + 1]string{"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"} {
		library.Define(name, lua.LNumber(level))
	}
	library.Define("REDIS_VERSION", lua.LString(redisVersion))
	library.Define("REDIS_VERSION_NUM", lua.LNumber(redisVersionNumber))
	return library
}

func (r *redisLibrary) call(m *vm.Machine) int {
	reply, failed := r.run(m)
	if failed {
		m.Raise(reply)
	}
	return m.Return(reply)
}

func (r *redisLibrary) run(m *vm.Machine) (reply lua.LValue, failed bool) {
	if refusal := r.takeCommand(m); refusal != nil {
		return refusal, true
	}
	encoded, heldBytes := r.host.Call(r.args, r.resp3, m.RemainingBytes())
	m.Pin(heldBytes)
	m.Poll()
	m.HoldAllocations(func() { reply = readReply(m, encoded, r.resp3) })
	return reply, encoded[0] == '-'
}

func (r *redisLibrary) checkCommand(m *vm.Machine) int {
	if refusal := r.takeCommand(m); refusal != nil {
		m.Raise(refusal)
	}
	isAllowed, err := r.host.Allows(r.args)
	if err != nil {
		m.Raise(newError(m, err.Error()))
	}
	return m.Return(lua.LBool(isAllowed))
}

// takeCommand puts the function's arguments in r.args, or returns an error for the script.
func (r *redisLibrary) takeCommand(m *vm.Machine) (refusal *vm.Table) {
	if m.Count() == 0 {
		return newError(m, "ERR Please specify at least one argument for this redis lib call")
	}
	if !r.encodeArguments(m) {
		return newError(m, "ERR Lua redis lib command arguments must be strings or integers")
	}
	return nil
}

func (r *redisLibrary) encodeArguments(m *vm.Machine) (ok bool) {
	sizeBytes := 0
	for position := 1; position <= m.Count(); position++ {
		switch arg := m.Arg(position).(type) {
		case lua.LString:
			sizeBytes += len(arg)
		case lua.LNumber:
			sizeBytes += number.MaxScoreBytes
		default:
			return false
		}
	}
	if r.buffer == nil || sizeBytes > cap(r.buffer) {
		const minBufferBytes = 1024
		m.Pin(max(0, sizeBytes-cap(r.buffer)))
		r.buffer = make([]byte, 0, max(sizeBytes, minBufferBytes))
	}
	buffer := r.buffer
	r.args = r.args[:0]
	for position := 1; position <= m.Count(); position++ {
		start := len(buffer)
		if n, ok := m.Arg(position).(lua.LNumber); ok {
			buffer = appendNumber(buffer, float64(n))
		} else {
			buffer = append(buffer, m.Text(position)...)
		}
		r.args = append(r.args, buffer[start:len(buffer):len(buffer)])
	}
	return true
}

// appendNumber formats a number as a command's argument. Unlike tostring, it keeps every digit.
func appendNumber(text []byte, n float64) []byte {
	if word, ok := numeral.NonFinite(n); ok {
		return append(text, word...)
	}
	if n == 0 {
		return append(text, '0') // Negative zero also prints as 0.
	}
	return number.AppendScore(text, n)
}

func newError(m *vm.Machine, text string) *vm.Table { return m.NewRecord("err", m.Copy(text)) }

func (r *redisLibrary) setResp(m *vm.Machine) int {
	if m.Count() != 1 {
		m.Raise(newError(m, "ERR redis.setresp() requires one argument."))
	}
	n, _ := vm.ToNumber(m.Arg(1))
	version := numeral.Truncate(n)
	if version != 2 && version != 3 {
		m.Raise(newError(m, "ERR RESP version must be 2 or 3."))
	}
	r.resp3 = version == 3
	return 0
}

const wrongReplyArguments = "ERR wrong number or type of arguments"

func errorReply(m *vm.Machine) int {
	if m.Count() != 1 || m.Arg(1).Type() != lua.LTString {
		return m.Return(newError(m, wrongReplyArguments))
	}
	code, message, hasCode := strings.Cut(strings.TrimPrefix(numeral.UntilZero(m.Text(1)), "-"), " ")
	if !hasCode {
		code, message = "ERR", code
	}
	return m.Return(m.NewRecord("err", m.Join(code, " ", strings.Trim(message, "\r\n"))))
}

func statusReply(m *vm.Machine) int {
	if m.Count() != 1 || m.Arg(1).Type() != lua.LTString {
		return m.Return(newError(m, wrongReplyArguments))
	}
	return m.Return(m.NewRecord("ok", m.Arg(1)))
}

func sha1Hex(m *vm.Machine) int {
	if m.Count() != 1 {
		m.Raise(newError(m, "ERR wrong number of arguments"))
	}
	text, _ := vm.ToText(m.Arg(1))
	m.Charge(len(text))
	return m.Return(m.Copy(SHA([]byte(text))))
}

// dropLog implements redis.log. It checks its arguments as Redis does, but discards the message, so
// that scripts cannot fill the server's log.
func dropLog(m *vm.Machine) int {
	level, ok := vm.ToNumber(m.Arg(1))
	switch {
	case m.Count() < 2:
		m.Raise(newError(m, "ERR redis.log() requires two arguments or more."))
	case !ok:
		m.Raise(newError(m, "ERR First argument must be a number (log level)."))
	case numeral.Truncate(level) < 0 || numeral.Truncate(level) > maxLogLevel:
		m.Raise(newError(m, "ERR Invalid log level."))
	}
	return 0
}
