// Package rights makes the clients of the subcommands say which right their user lacks.
package rights

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"

	"rankd/engine"
)

// IsRefusal reports whether a server has refused a command for lack of a right.
func IsRefusal(err error) bool {
	reply, isReply := errors.AsType[redis.Error](err)
	return isReply && (strings.HasPrefix(reply.Error(), "NOPERM") || strings.HasPrefix(reply.Error(), refusedExec))
}

// refusedExec starts the reply to a user who may not run EXEC.
const refusedExec = "EXECABORT Transaction discarded because of: NOPERM"

// refusal is a server's reply with the missing right added. It still counts as a reply for go-redis.
type refusal struct{ text string }

func (r refusal) Error() string { return r.text }
func (refusal) RedisError()     {}

var refusedCommand = regexp.MustCompile(`to run the '([^']+)' command`)

// explain returns any error but a refusal as it is.
func explain(command redis.Cmder, err error) error {
	if _, isExplained := errors.AsType[refusal](err); isExplained || !IsRefusal(err) {
		return err
	}
	reply, _ := errors.AsType[redis.Error](err)
	if match := refusedCommand.FindStringSubmatch(reply.Error()); match != nil {
		return refusal{fmt.Sprintf("%v; the user needs +%s", reply, match[1])}
	}
	return refusal{fmt.Sprintf("%v; %s needs %s", reply, strings.ToUpper(command.Name()), keyRights(command))}
}

// keyRights describes what a command needs, since a server does not say which key it has refused.
func keyRights(command redis.Cmder) string {
	args := make([][]byte, len(command.Args()))
	for i, arg := range command.Args() {
		if bytes, isBytes := arg.([]byte); isBytes {
			args[i] = bytes
		} else {
			args[i] = fmt.Append(nil, arg)
		}
	}
	spec := specOf(args)
	access, allKeys := "read access", "%R~*"
	if spec.Flags&engine.Write != 0 {
		access, allKeys = "write access", "~*"
	}
	keys, _ := spec.KeysOf(args)
	if len(keys) == 0 {
		return fmt.Sprintf("%s to all keys that it reaches, as %s gives", access, allKeys)
	}
	const maxNamedKeys = 3
	var names []string
	for _, key := range keys[:min(len(keys), maxNamedKeys)] {
		names = append(names, describeKey(string(key)))
	}
	text := access + " to " + strings.Join(slices.Compact(names), " and ")
	if len(keys) > maxNamedKeys {
		text += fmt.Sprintf(" and %d more keys", len(keys)-maxNamedKeys)
	}
	if slices.Contains([]string{"lb.create", "lb.restore", "lb.rotate"}, spec.Name) {
		text += ", and to the board's archives if it has seasons"
	}
	return text
}

// ImportKeyPrefix starts the names of the keys that imports make for themselves.
const ImportKeyPrefix = "rankd:import:"

func describeKey(key string) string {
	if strings.HasPrefix(key, ImportKeyPrefix) { // The rest of the name is random.
		return "the import's own keys (~" + ImportKeyPrefix + "*)"
	}
	return fmt.Sprintf("%.200q", key)
}

var specsByName = sync.OnceValue(func() map[string]engine.Spec {
	specs := map[string]engine.Spec{}
	for _, command := range engine.Commands() {
		specs[command.Name] = command.Spec
	}
	return specs
})

// specOf returns a read without keys for a call that the engine does not know.
func specOf(args [][]byte) engine.Spec {
	for words := min(len(args), 2); words > 0; words-- {
		name := string(args[0])
		if words == 2 {
			name += "|" + string(args[1])
		}
		if spec, isKnown := specsByName()[strings.ToLower(name)]; isKnown && spec.Accepts(len(args)) {
			return spec
		}
	}
	return engine.Spec{}
}
