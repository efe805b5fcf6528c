package acl

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"

	"rankd/engine/resp"
)

// These say what is wrong with one rule, in Redis's words where Redis has the same error.
const (
	errSyntax         Error = "Syntax error"
	errUnknownName    Error = "Unknown command or category name in ACL"
	errNestedFirstArg Error = "Allowing first-arg of a subcommand is not supported"
	errBadHash        Error = "The password hash must be exactly 64 characters and contain only lowercase hexadecimal characters"
	errNoSuchPassword Error = "The password you are trying to remove from the user does not exist"
	errQuotes         Error = "A selector cannot contain quotes"
	errAfterAllKeys   Error = "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does not have any effect. " +
		"Try 'resetkeys' to start with an empty list of patterns"
	errAfterAllChannels Error = "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and does not have any effect. " +
		"Try 'resetchannels' to start with an empty list of channels"
)

// Apply returns the user with the rules of ACL SETUSER applied from left to right. If one is wrong, none takes effect.
func (u *User) Apply(rules [][]byte) (*User, error) {
	if err := checkInputSize(rules); err != nil {
		return nil, err
	}
	joined, err := joinSelectors(rules)
	if err != nil {
		return nil, err
	}
	changed := u.clone()
	for _, rule := range joined {
		if err := changed.apply(rule); err != nil {
			return nil, errorf("ERR Error in ACL SETUSER modifier '%s': %v", quotable(rule), err)
		}
	}
	if err := changed.checkLimits(); err != nil {
		return nil, err
	}
	changed.finish()
	return changed, nil
}

func checkInputSize(rules [][]byte) error {
	count, sizeBytes := len(rules), 0
	for _, rule := range rules {
		sizeBytes += len(rule)
		if sizeBytes <= maxRuleBytes && len(rule) > 0 && rule[0] == '(' {
			count += len(splitRules(string(rule)))
		}
	}
	if count > maxRules || sizeBytes > maxRuleBytes {
		return errorf("ERR ACL SETUSER takes at most %d rules, of %d bytes in all", maxRules, maxRuleBytes)
	}
	return nil
}

func (u *User) checkLimits() error {
	patterns := 0
	for i := range u.selectors {
		patterns += len(u.selectors[i].keys) + len(u.selectors[i].channels)
	}
	switch {
	case len(u.passwords) > maxPasswords:
		return errorf("ERR a user can have at most %d passwords", maxPasswords)
	case len(u.selectors)-1 > maxSelectors:
		return errorf("ERR a user can have at most %d selectors", maxSelectors)
	case patterns > maxPatterns:
		return errorf("ERR a user can have at most %d patterns of keys and channels", maxPatterns)
	case len(u.Encode()) > MaxUserBytes:
		return errorf("ERR a user's rules can have at most %d bytes", MaxUserBytes)
	}
	return nil
}

// joinSelectors makes one rule of each selector that is spread over several arguments.
func joinSelectors(args [][]byte) (rules []string, err error) {
	var open []string
	for _, arg := range args {
		rule := string(arg)
		if open == nil && !strings.HasPrefix(rule, "(") {
			rules = append(rules, rule)
			continue
		}
		open = append(open, rule)
		if strings.HasSuffix(rule, ")") {
			rules, open = append(rules, strings.Join(open, " ")), nil
		}
	}
	if open != nil {
		return nil, errorf("ERR Unmatched parenthesis in acl selector starting at '%s'.", quotable(open[0]))
	}
	return rules, nil
}

// quotable returns as much of a rule as an error may repeat. Errors end up in logs, so it stops before a password.
func quotable(rule string) string {
	const maxQuotedBytes = 128
	end := min(len(rule), maxQuotedBytes)
	if i := strings.IndexAny(rule[:end], "<>"); i >= 0 {
		end = i + 1
	}
	if end < len(rule) {
		return rule[:end] + "..."
	}
	return rule
}

func (u *User) apply(rule string) error {
	switch keyword := lower(rule); keyword {
	case "":
	case "on", "off":
		u.isEnabled = keyword == "on"
	case "nopass", "resetpass":
		u.noPass, u.passwords = keyword == "nopass", nil
	case "sanitize-payload", "skip-sanitize-payload":
		u.skipsSanitizing = keyword == "skip-sanitize-payload"
	case "clearselectors":
		u.selectors = u.selectors[:1]
	case "reset":
		*u = User{name: u.name, selectors: make([]selector, 1)}
	default:
		switch rule[0] {
		case '>', '<', '#', '!':
			return u.applyPasswordRule(rule[0], rule[1:])
		case '(':
			return u.addSelector(rule[1 : len(rule)-1])
		}
		return u.selectors[0].apply(rule)
	}
	return nil
}

func (u *User) applyPasswordRule(sign byte, text string) error {
	if len(text) > maxPasswordBytes {
		return errorf("A password can have at most %d bytes", maxPasswordBytes)
	}
	hash := sha256.Sum256([]byte(text))
	if sign == '#' || sign == '!' {
		decoded, err := hex.DecodeString(text)
		if err != nil || len(decoded) != len(hash) || text != lower(text) {
			return errBadHash
		}
		hash = passwordHash(decoded)
	}
	if sign == '>' || sign == '#' {
		u.addPassword(hash)
		return nil
	}
	i := slices.Index(u.passwords, hash)
	if i < 0 {
		return errNoSuchPassword
	}
	u.passwords = slices.Delete(u.passwords, i, i+1)
	return nil
}

func (u *User) addSelector(rules string) error {
	// Redis would remove the quotes. Keeping them in a pattern would silently give other rights.
	if strings.ContainsAny(rules, `"'`) {
		return errQuotes
	}
	var added selector
	for _, rule := range splitRules(rules) {
		if err := added.apply(rule); err != nil {
			return err
		}
	}
	u.selectors = append(u.selectors, added)
	return nil
}

// applyStored accepts the names that only a later version knows, so that a node of this version can still
// load its users. The commands of an unknown category are unknown too, so removing one removes all.
func (u *User) applyStored(rule string) error {
	err := u.apply(rule)
	if errors.Is(err, errUnknownName) {
		root := &u.selectors[0]
		if strings.HasPrefix(rule, "-@") {
			root.changeCommands(&everyCommand, false)
		}
		root.record(rule)
		return nil
	}
	return err
}

const blanks = " \t\n\v\f\r"

// hasSeparator reports whether a text could not be told from its neighbours in a list of rules.
func hasSeparator(text string) bool { return strings.ContainsAny(text, blanks+"\x00") }

// splitRules splits at ASCII blanks only, because a pattern may contain any other space.
func splitRules(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(blanks, r) })
}

// lower converts only ASCII letters, and keeps bytes that are not UTF-8.
func lower(text string) string {
	lowered := []byte(text)
	for i, c := range lowered {
		lowered[i] = resp.Lower(c)
	}
	return string(lowered)
}
