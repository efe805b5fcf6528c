// Package script runs Lua scripts in a sandbox, as Redis's EVAL does. It knows
// nothing of the keyspace: a Host runs each command.
//
// gopher-lua supplies the parser, the compiler and the instruction loop. Package rewrite transforms
// the source to avoid their bugs, package vm adds tables, errors and limits, and packages stdlib,
// cjson, cmsgpack and cstruct hold the builtins.
package script

import (
	"bytes"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"rankd/engine/internal/script/rewrite"
	"rankd/engine/internal/script/vm"
)

// MaxSourceBytes is the size of the largest script.
const MaxSourceBytes = rewrite.MaxSourceBytes

// Program is a compiled script. It is immutable, so goroutines may share it.
type Program struct {
	SHA    string
	Source []byte
	// These come from a first line such as "#!lua flags=no-writes".
	NoWrites, AllowOOM, HasShebang bool

	proto *lua.FunctionProto
}

// SHA returns the SHA-1 of source in lower-case hexadecimal.
func SHA(source []byte) string {
	sum := sha1.Sum(source)
	return hex.EncodeToString(sum[:])
}

// Compile compiles a script, and keeps no reference to source. Its error is the reply to send to
// the client.
func Compile(source []byte) (*Program, error) {
	// Copying one byte more than the limit is enough for the compiler to reject a source that is
	// too long.
	text := string(source[:min(len(source), MaxSourceBytes+1)])
	program := &Program{HasShebang: strings.HasPrefix(text, "#!")}
	if program.HasShebang {
		// The line break stays, so that lines keep their numbers.
		end := strings.IndexByte(text, '\n')
		if end < 0 {
			return nil, errors.New("ERR Invalid script shebang")
		}
		if err := program.readShebang(text[:end]); err != nil {
			return nil, err
		}
		text = strings.Repeat(" ", end) + text[end:]
	}
	var err error
	if program.proto, err = vm.Compile(text, "@user_script"); err != nil {
		return nil, fmt.Errorf("ERR Error compiling script (new function): %w", err)
	}
	program.SHA, program.Source = SHA(source), bytes.Clone(source)
	return program, nil
}

// SizeBytes estimates the memory that the program keeps.
func (p *Program) SizeBytes() int { return len(p.Source) + rewrite.ChunkOf(p.proto).SizeBytes }

func (p *Program) readShebang(line string) error {
	words := strings.Fields(line)
	if words[0] != "#!lua" {
		return fmt.Errorf("ERR Unexpected engine in script shebang: %s", words[0])
	}
	for _, option := range words[1:] {
		flags, ok := strings.CutPrefix(option, "flags=")
		if !ok {
			return fmt.Errorf("ERR Unknown lua shebang option: %s", option)
		}
		if flags == "" {
			continue
		}
		for flag := range strings.SplitSeq(flags, ",") {
			switch flag {
			case "no-writes":
				p.NoWrites = true
			case "allow-oom":
				p.AllowOOM = true
			case "allow-stale", "no-cluster", "allow-cross-slot-keys":
			default:
				return fmt.Errorf("ERR Unexpected flag in script shebang: %s", flag)
			}
		}
	}
	return nil
}
