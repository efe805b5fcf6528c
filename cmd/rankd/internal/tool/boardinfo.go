package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/rights"
	"rankd/engine/glob"
)

// dumpLevel is the feature level that has LB.DUMP, LB.STAGE, row data, templates and bans.
const dumpLevel = 2

var levelLine = regexp.MustCompile(`(?m)^feature_level:(\d+)`)

func featureLevel(ctx context.Context, client *redis.Client) (int, error) {
	if !hasNamedUser(client.Options()) {
		if info, err := client.Info(ctx).Result(); !rights.IsRefusal(err) {
			return levelIn(info), err
		}
	}
	return levelWithUsers(client.Do(ctx, "LB.INFO").Err())
}

// levelWithUsers spares a user the right to run INFO. It reads the error for LB.INFO without a key, which
// comes before any check of rights. A rankd that has users is at dumpLevel or above.
func levelWithUsers(err error) (int, error) {
	switch {
	case redis.HasErrorPrefix(err, "wrong number of arguments"):
		return dumpLevel, nil
	case redis.HasErrorPrefix(err, "unknown command"):
		return 0, nil
	}
	return 0, err
}

// levelIn reads a reply to INFO. It returns 0 for a server that is not rankd. The release of level 1 does not report its level.
func levelIn(info string) int {
	if !strings.Contains(info, "\nrankd_version:") {
		return 0
	}
	level := 1
	if match := levelLine.FindStringSubmatch(info); match != nil {
		level, _ = strconv.Atoi(match[1])
	}
	return level
}

// boardInfo is a reply to LB.INFO. The zero value stands for a missing key.
type boardInfo struct {
	values   map[string]string // those that are neither null nor a list
	fields   []string          // a name and a direction for each field
	archives []string
}

func parseInfo(reply *redis.Cmd) (boardInfo, error) {
	items, err := reply.Slice()
	if errors.Is(err, redis.Nil) {
		return boardInfo{}, nil
	} else if err != nil {
		return boardInfo{}, err
	}
	info := boardInfo{values: map[string]string{}}
	for i := 0; i+1 < len(items); i += 2 {
		switch name, texts := fmt.Sprint(items[i]), flatten(nil, items[i+1]); {
		case name == "fields":
			info.fields = texts
		case name == "archives":
			info.archives = texts
		case items[i+1] != nil && len(texts) == 1:
			info.values[name] = texts[0]
		}
	}
	return info, nil
}

// flatten appends the strings and numbers of a nested reply. A null becomes an empty string.
func flatten(texts []string, reply any) []string {
	switch reply := reply.(type) {
	case nil:
		return append(texts, "")
	case string:
		return append(texts, reply)
	case []any:
		for _, item := range reply {
			texts = flatten(texts, item)
		}
		return texts
	}
	return append(texts, fmt.Sprint(reply))
}

// arguments converts words to what go-redis takes.
func arguments(words ...[]string) (args []any) {
	for _, word := range slices.Concat(words...) {
		args = append(args, word)
	}
	return args
}

func (b boardInfo) exists() bool        { return b.values != nil }
func (b boardInfo) hasRules() bool      { return b.number("season") > 0 }
func (b boardInfo) isAscending() bool   { return b.values["order"] == "ASC" }
func (b boardInfo) hasTieOrder() bool   { return cmp.Or(b.values["ties"], "MEMBER") != "MEMBER" }
func (b boardInfo) fieldCount() int     { return len(b.fields) / 2 }
func (b boardInfo) rowsWithHidden() int { return b.number("size") + b.number("banned") }

func (b boardInfo) number(name string) int {
	n, _ := strconv.Atoi(b.values[name]) // A value that is absent counts as 0.
	return n
}

// rules returns some of the rules as the arguments of LB.CREATE. LB.INFO names each one by its keyword.
func (b boardInfo) rules(names ...string) (words []string) {
	for _, name := range names {
		if value, isSet := b.values[name]; isSet {
			words = append(words, strings.ToUpper(name), value)
		}
	}
	return words
}

// tieAt returns the tie for LB.STAGE that gives a row its place, from 0 at the best, among equal scores.
func (b boardInfo) tieAt(place int) string {
	switch {
	case !b.hasTieOrder():
		return "0"
	case b.isAscending():
		return strconv.Itoa(place + 1)
	}
	return strconv.Itoa(-place - 1)
}

var archiveName = regexp.MustCompile(`:season:\d+$`)

// describeTarget returns the info of a key, or else that of the board which its template would make of it.
func describeTarget(ctx context.Context, client *redis.Client, key string, level int) (boardInfo, error) {
	info, err := parseInfo(client.Do(ctx, "LB.INFO", key))
	if err != nil || info.exists() || level < dumpLevel || archiveName.MatchString(key) {
		return info, err
	}
	templates, err := listTemplates(ctx, client)
	for _, template := range templates {
		if glob.Match([]byte(template[0]), []byte(key)) {
			return infoOfRules(template[1:]), nil
		}
	}
	return info, err
}

// listTemplates returns each template as its pattern and its rules, in the order in which they are tried.
func listTemplates(ctx context.Context, client *redis.Client) (templates [][]string, err error) {
	listed, err := client.Do(ctx, "LB.TEMPLATE", "LIST").Slice()
	for _, template := range listed {
		templates = append(templates, flatten(nil, template))
	}
	return templates, err
}

// infoOfRules reads the rules of LB.TEMPLATE LIST, in which FIELDS comes first and SEALED last.
func infoOfRules(words []string) boardInfo {
	info := boardInfo{values: map[string]string{"order": "DESC", "season": "1"}}
	if len(words) > 1 && words[0] == "FIELDS" {
		n, _ := strconv.Atoi(words[1])
		info.fields, words = words[2:][:2*n], words[2+2*n:]
		info.values["order"] = info.fields[1]
	}
	for ; len(words) > 1; words = words[2:] {
		info.values[strings.ToLower(words[0])] = words[1]
	}
	return info
}
