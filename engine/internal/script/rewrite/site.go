package rewrite

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// Site is a place in the source where an error can arise. The rewriter gives the library a site's
// number in place of a line number, so that error messages can name variables as Lua's messages do.
type Site struct {
	Line int
	// For a call, the last of Operands is the function that is called.
	Operands []Operand
}

const siteBytes = 96

// Operand says where a value came from. It is the zero value if the value was computed.
type Operand struct {
	Kind string // local, upvalue, global, field or method
	Name string
}

// Chunk describes one compiled source. Each function of that source holds the chunk as its last
// constant.
type Chunk struct {
	Name      string
	SizeBytes int
	sites     []Site
}

// ChunkOf returns the chunk of a function, or nil if Compile did not make it.
func ChunkOf(proto *lua.FunctionProto) *Chunk {
	if proto == nil || len(proto.Constants) == 0 {
		return nil
	}
	chunk, _ := proto.Constants[len(proto.Constants)-1].(*Chunk)
	return chunk
}

// Site returns the site with a given number. The library reports that number as a line number.
func (c *Chunk) Site(number int) Site { return c.sites[number] }

// Label is the chunk's name as error messages show it.
func (c *Chunk) Label() string {
	const maxNameBytes, maxQuotedBytes = 59, 43
	if strings.HasPrefix(c.Name, "@") || strings.HasPrefix(c.Name, "=") {
		return c.Name[1:min(len(c.Name), 1+maxNameBytes)]
	}
	shown := c.Name[:min(len(c.Name), maxQuotedBytes)]
	if end := strings.IndexAny(shown, "\r\n"); end >= 0 {
		shown = shown[:end]
	}
	if len(shown) < len(c.Name) {
		shown += "..."
	}
	return `[string "` + shown + `"]`
}

// String implements lua.LValue.
func (c *Chunk) String() string { return c.Label() }

// Type implements lua.LValue.
func (c *Chunk) Type() lua.LValueType { return lua.LTUserData }
