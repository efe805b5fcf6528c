package stdlib

import (
	"strings"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/pattern"
	"rankd/engine/internal/script/vm"
)

// search holds a pattern, its subject and the last match.
type search struct {
	pattern.Matcher
	machine    *vm.Machine
	anchored   bool
	start, end int
}

// newSearch takes its subject and pattern from the first two arguments.
func newSearch(m *vm.Machine) *search {
	return &search{machine: m, Matcher: pattern.Matcher{Host: m, Subject: m.Text(1), Pattern: numeral.UntilZero(m.Text(2))}}
}

// parseAnchor removes a leading "^" from the pattern, and records whether there was one.
func (s *search) parseAnchor() { s.Pattern, s.anchored = strings.CutPrefix(s.Pattern, "^") }

func (s *search) next(from int) (found bool) {
	if s.anchored {
		s.start = from
		s.end, found = s.MatchAt(from)
	} else {
		s.start, s.end, found = s.Search(from)
	}
	return found
}

// nextStart returns the position at which to look for the next match. After an empty match it
// advances by one byte.
func (s *search) nextStart() int { return max(s.end, s.start+1) }

// capture returns a capture. If the pattern has none, capture 0 is the whole match.
func (s *search) capture(index int) lua.LValue {
	if index == 0 && s.CaptureCount() == 0 {
		return s.machine.Copy(s.Subject[s.start:s.end])
	}
	capture := s.Capture(index)
	if capture.IsPosition {
		return lua.LNumber(capture.Start + 1)
	}
	return s.machine.Copy(s.Subject[capture.Start:capture.End])
}

func (s *search) pushCaptures(atLeast int) int {
	count := max(atLeast, s.CaptureCount())
	for index := range count {
		s.machine.Push(s.capture(index))
	}
	return count
}

// startOffset reads the optional third argument of find and match.
func (s *search) startOffset() int {
	return min(max(0, fromStart(s.machine.OffsetOr(3, 1), s.Subject)-1), len(s.Subject))
}

func find(m *vm.Machine) int {
	s := newSearch(m)
	from := s.startOffset()
	if lua.LVAsBool(m.Arg(4)) || !strings.ContainsAny(s.Pattern, "^$*+?.([%-") {
		wanted := m.Text(2)
		if offset := indexPlain(m, s.Subject[from:], wanted); offset >= 0 {
			return m.Return(lua.LNumber(from+offset+1), lua.LNumber(from+offset+len(wanted)))
		}
		return m.Return(lua.LNil)
	}
	s.parseAnchor()
	if s.next(from) {
		return m.Return(lua.LNumber(s.start+1), lua.LNumber(s.end)) + s.pushCaptures(0)
	}
	return m.Return(lua.LNil)
}

// indexPlain is like strings.Index, but can be interrupted. strings.Index can take quadratic time
// if wanted is long.
func indexPlain(m *vm.Machine, text, wanted string) int {
	const maxQuickBytes = 32
	head := wanted[:min(len(wanted), maxQuickBytes)]
	for from := 0; ; from++ {
		m.Poll()
		offset := strings.Index(text[from:], head)
		if offset < 0 {
			return -1
		}
		from += offset
		if strings.HasPrefix(text[from:], wanted) {
			return from
		}
	}
}

func match(m *vm.Machine) int {
	s := newSearch(m)
	s.parseAnchor()
	if s.next(s.startOffset()) {
		return s.pushCaptures(1)
	}
	return m.Return(lua.LNil)
}

func gmatch(m *vm.Machine) int {
	s, from := newSearch(m), 0
	return m.Return(m.NewClosure(func(*vm.Machine) int {
		if !s.next(from) {
			return 0
		}
		from = s.nextStart()
		return s.pushCaptures(1)
	}, m.Arg(1), m.Arg(2)))
}

func gsub(m *vm.Machine) int {
	s := newSearch(m)
	replacement, limit := m.Arg(3), m.IntOr(4, len(s.Subject)+1)
	template, isTemplate := vm.ToText(replacement)
	if !isTemplate && replacement.Type() != lua.LTTable && replacement.Type() != lua.LTFunction {
		m.BadArgument(3, "string/function/table expected")
	}
	s.parseAnchor()
	if s.anchored {
		limit = min(limit, 1)
	}
	result, copied, count := m.NewBuffer(), 0, 0
	for from := 0; count < limit && s.next(from); from = s.nextStart() {
		result.Add(s.Subject[copied:s.start])
		if isTemplate {
			s.expand(result, template)
		} else {
			result.Add(s.lookUp(replacement))
		}
		copied = s.end
		count++
	}
	result.Add(s.Subject[copied:])
	return m.Return(result.Finish(), lua.LNumber(count))
}

func (s *search) expand(result *vm.Buffer, template string) {
	for {
		literal, rest, escaped := strings.Cut(template, "%")
		result.Add(literal)
		switch {
		case !escaped:
			return
		case rest == "":
			result.Add("\x00") // Lua reads the string's terminating zero here.
			return
		case rest[0] == '0':
			result.Add(s.Subject[s.start:s.end])
		case '1' <= rest[0] && rest[0] <= '9':
			text, _ := vm.ToText(s.capture(int(rest[0] - '1')))
			result.Add(text)
		default:
			result.Add(rest[:1])
		}
		template = rest[1:]
	}
}

// lookUp gets the replacement for the current match from a table or a function.
func (s *search) lookUp(replacement lua.LValue) string {
	m := s.machine
	var value lua.LValue
	if replacement.Type() == lua.LTTable {
		value = m.Index(replacement, s.capture(0))
	} else {
		m.Push(replacement)
		value = m.CallPushed(s.pushCaptures(1))
		m.Truncate(m.Count() - 1)
	}
	if lua.LVIsFalse(value) {
		return s.Subject[s.start:s.end]
	}
	text, ok := vm.ToText(value)
	if !ok {
		m.Errorf("invalid replacement value (a %s)", value.Type())
	}
	return text
}
