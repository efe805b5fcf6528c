package command

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/value/streams"
)

func (o *xaddOptions) tokenFor(pairs [][]byte) streams.Token {
	if o.token == nil {
		return streams.Token{Producer: string(o.producer), Name: hashPairs(pairs)}
	}
	return streams.Token{Producer: string(o.producer), Name: string(o.token)}
}

// hashPairs makes the token of IDMPAUTO, whatever the order of the pairs. It gives the same bytes as
// Redis does, so that an imported token still matches its message.
func hashPairs(pairs [][]byte) string {
	var sum, xor xxh3.Uint128
	var hasher xxh3.Hasher
	for pair := range slices.Chunk(pairs, 2) {
		hasher.Reset()
		for _, part := range [...][]byte{pair[0], binary.LittleEndian.AppendUint64(nil, uint64(len(pair[0]))), pair[1]} {
			_, _ = hasher.Write(part) // A hasher never fails.
		}
		hash := hasher.Sum128()
		sum.Lo, sum.Hi, xor.Lo, xor.Hi = sum.Lo+hash.Lo, sum.Hi+hash.Hi, xor.Lo^hash.Lo, xor.Hi^hash.Hi
	}
	token := binary.LittleEndian.AppendUint64(nil, sum.Lo^bits.RotateLeft64(xor.Hi, 1))
	return string(binary.LittleEndian.AppendUint64(token, sum.Hi^bits.RotateLeft64(xor.Lo, 1)))
}

// answerDuplicate answers with the ID of the first message that had a token, and returns false if there is none.
func answerDuplicate(ctx *Context, key *keyspace.Key, token streams.Token) bool {
	id, found := streams.Of(key).FindToken(token, ctx.Now)
	if found {
		header := streams.Of(key).Header()
		header.Duplicates++
		streams.Edit(key).SetHeader(header)
		replyID(ctx.Out, id)
	}
	return found
}

func xidmprecord(ctx *Context, args [][]byte) error {
	token := streams.Token{Producer: string(args[2]), Name: string(args[3])}
	id, err := parseID(args[4])
	key, errKey := ctx.findStream(args[1])
	_, exists := streams.Of(&key).Get(id)
	switch earlierID, found := streams.Of(&key).FindToken(token, ctx.Now); {
	case err != nil:
		return err
	case token.Producer == "":
		return Error("ERR producer ID must be non-empty")
	case token.Name == "":
		return Error("ERR idempotent ID must be non-empty")
	case errKey != nil:
		return errKey
	case !exists:
		return Error("ERR No such message in stream")
	case !found:
		streams.Edit(&key).AddToken(token, id)
	case earlierID != id:
		return Error("ERR IID already exists for this producer with a different stream ID")
	}
	ctx.Out.OK()
	return nil
}

func xcfgset(ctx *Context, args [][]byte) error {
	const maxSeconds, maxTokens = 24 * 60 * 60, 10_000
	key, err := ctx.findStream(args[1])
	var seconds, tokens int
	for options := args[2:]; len(options) > 0 && err == nil; options = options[2:] {
		switch {
		case len(options) > 1 && is(options[0], "idmp-duration"):
			err = parseTokenSetting(&seconds, options[1], "IDMP-DURATION", maxSeconds, "seconds")
		case len(options) > 1 && is(options[0], "idmp-maxsize"):
			err = parseTokenSetting(&tokens, options[1], "IDMP-MAXSIZE", maxTokens, "entries")
		default:
			return errSyntax
		}
	}
	if err != nil {
		return err
	} else if len(args) == 2 {
		return Error("ERR At least one parameter must be specified")
	}
	stream := streams.Edit(&key)
	header := stream.Header()
	header.TokenSeconds, header.MaxTokens = cmp.Or(seconds, header.TokenSeconds), cmp.Or(tokens, header.MaxTokens)
	if header != stream.Header() {
		stream.SetHeader(header)
		stream.ClearTokens()
	}
	ctx.Out.OK()
	return nil
}

func parseTokenSetting(setting *int, arg []byte, option string, most int, unit string) (err error) {
	if *setting != 0 {
		return Errorf("ERR %s specified multiple times", option)
	}
	*setting, err = parseInt(arg)
	if err == nil && (*setting < 1 || *setting > most) {
		return Errorf("ERR %s must be between 1 and %d %s", option, most, unit)
	}
	return err
}
