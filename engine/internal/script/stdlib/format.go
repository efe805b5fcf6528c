package stdlib

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"rankd/engine/internal/script/numeral"
	"rankd/engine/internal/script/vm"
)

// directive is one of printf's conversions.
type directive struct {
	flags     string
	width     int
	precision int // negative if absent
	verb      byte
}

func format(m *vm.Machine) int {
	template, result, position := m.Text(1), m.NewBuffer(), 1
	for {
		literal, rest, found := strings.Cut(template, "%")
		result.Add(literal)
		if !found {
			return m.Return(result.Finish())
		}
		template, found = strings.CutPrefix(rest, "%")
		if found {
			result.Add("%")
			continue
		}
		position++
		if position > m.Count() {
			m.BadArgument(position, "no value")
		}
		var d directive
		d, template = cutDirective(m, template)
		d.write(m, result, position)
	}
}

func cutDirective(m *vm.Machine, template string) (d directive, rest string) {
	const flags = "-+ #0"
	rest = strings.TrimLeft(template, flags)
	d.flags = template[:len(template)-len(rest)]
	if len(d.flags) > len(flags) {
		m.Errorf("invalid format (repeated flags)")
	}
	cutNumber := func() int {
		digits := numeral.CountDigits(rest, 10)
		if digits > 2 {
			m.Errorf("invalid format (width or precision too long)")
		}
		n, _ := strconv.Atoi(rest[:digits]) // If there are no digits, n is zero.
		rest = rest[digits:]
		return n
	}
	d.width, d.precision = cutNumber(), -1
	if strings.HasPrefix(rest, ".") {
		rest = rest[1:]
		d.precision = cutNumber()
	}
	if rest != "" {
		d.verb, rest = rest[0], rest[1:]
	}
	return d, rest
}

func (d directive) write(m *vm.Machine, result *vm.Buffer, position int) {
	switch d.verb {
	case 'c':
		result.Add(numeral.UntilZero(d.pad("", string([]byte{byte(m.Int(position))}), false)))
	case 'd', 'i':
		n := m.Offset(position)
		result.Add(d.integer(d.sign(n < 0), strings.TrimPrefix(strconv.Itoa(n), "-")))
	case 'o', 'u', 'x', 'X':
		result.Add(d.unsigned(m.Number(position)))
	case 'e', 'E', 'f', 'g', 'G':
		result.Add(d.float(m.Number(position)))
	case 'q':
		quote(result, m.Text(position))
	case 's':
		result.Add(d.text(m.Text(position)))
	default:
		m.Errorf("invalid option '%%%s' to 'format'", numeral.UntilZero(string([]byte{d.verb})))
	}
}

func (d directive) has(flag string) bool { return strings.Contains(d.flags, flag) }

func (d directive) sign(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.has("+"):
		return "+"
	case d.has(" "):
		return " "
	}
	return ""
}

// pad pads a value to the directive's width, which counts bytes. Zeros go between the prefix and
// the body.
func (d directive) pad(prefix, body string, zerosAllowed bool) string {
	missing := max(0, d.width-len(prefix)-len(body))
	switch {
	case d.has("-"):
		return prefix + body + strings.Repeat(" ", missing)
	case d.has("0") && zerosAllowed:
		return prefix + strings.Repeat("0", missing) + body
	}
	return strings.Repeat(" ", missing) + prefix + body
}

func (d directive) integer(prefix, digits string) string {
	if d.precision == 0 && digits == "0" {
		digits = ""
	}
	digits = strings.Repeat("0", max(0, d.precision-len(digits))) + digits
	if d.verb == 'o' && d.has("#") && !strings.HasPrefix(digits, "0") {
		digits = "0" + digits
	}
	return d.pad(prefix, digits, d.precision < 0)
}

func (d directive) unsigned(n float64) string {
	value := uint64(numeral.Truncate(n))
	if n >= 1<<63 {
		value = uint64(numeral.Truncate(n-(1<<63))) ^ 1<<63
	}
	switch d.verb {
	case 'o':
		return d.integer("", strconv.FormatUint(value, 8))
	case 'u':
		return d.integer("", strconv.FormatUint(value, 10))
	}
	prefix := ""
	if d.has("#") && value != 0 {
		prefix = "0x"
	}
	return d.inCase(d.integer(prefix, strconv.FormatUint(value, 16)))
}

func (d directive) float(n float64) string {
	sign := d.sign(math.Signbit(n))
	if word, ok := numeral.NonFinite(math.Abs(n)); ok {
		return d.inCase(d.pad(sign, word, false))
	}
	layout, precision := "%.*", d.precision
	if d.has("#") {
		layout = "%#.*"
	}
	if precision < 0 {
		precision = 6
	}
	return d.pad(sign, fmt.Sprintf(layout+string(rune(d.verb)), precision, math.Abs(n)), true)
}

func (d directive) inCase(text string) string {
	if d.verb < 'a' {
		return strings.ToUpper(text)
	}
	return text
}

func (d directive) text(text string) string {
	// Lua does not give a long string to printf, so its zero bytes survive.
	const longBytes = 100
	if d.precision < 0 && len(text) >= longBytes {
		return text
	}
	if d.precision >= 0 {
		text = text[:min(len(text), d.precision)]
	}
	return d.pad("", numeral.UntilZero(text), false)
}

func quote(result *vm.Buffer, text string) {
	result.Add(`"`)
	for {
		i := strings.IndexAny(text, "\"\\\n\r\x00")
		if i < 0 {
			break
		}
		result.Add(text[:i])
		switch text[i] {
		case '\r':
			result.Add(`\r`)
		case 0:
			result.Add(`\000`)
		default:
			result.Add(`\` + text[i:i+1])
		}
		text = text[i+1:]
	}
	result.Add(text)
	result.Add(`"`)
}
