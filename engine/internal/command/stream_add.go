package command

import (
	"bytes"
	"cmp"

	"rankd/engine/internal/value/streams"
)

// xaddOptions are the options of XADD, of which XTRIM has those for trimming.
type xaddOptions struct {
	trim            streams.Trim
	trims, hasLimit bool

	needsStream bool
	// producer is nil without IDMP and IDMPAUTO, and token is nil without IDMP.
	producer, token []byte
}

// takeTrimOption reads an option from the front of args, and returns how many arguments it took. It takes none of another option.
func (o *xaddOptions) takeTrimOption(args [][]byte) (taken int, err error) {
	switch keyword, hasValue := args[0], len(args) > 1; {
	case hasValue && (is(keyword, "maxlen") || is(keyword, "minid")):
		return o.takeThreshold(args)
	case hasValue && is(keyword, "limit"):
		o.hasLimit = true
		o.trim.Limit, err = parseInt(args[1])
		if o.trim.Limit < 0 {
			err = Error("ERR The LIMIT argument must be >= 0.")
		}
		return 2, err
	case o.trim.References == 0 && parseReferences(keyword) != 0:
		o.trim.References = parseReferences(keyword)
		return 1, nil
	}
	return 0, nil
}

func (o *xaddOptions) takeThreshold(args [][]byte) (taken int, err error) {
	if o.trims {
		return 0, Error("ERR syntax error, MAXLEN and MINID options at the same time are not compatible")
	}
	o.trims, o.trim.ByID, taken = true, is(args[0], "minid"), 2
	if len(args) > 2 && (is(args[1], "~") || is(args[1], "=")) {
		o.trim.IsApproximate, taken = is(args[1], "~"), 3
	}
	if o.trim.ByID {
		o.trim.MinID, err = parseID(args[taken-1])
		return taken, err
	}
	o.trim.MaxLen, err = parseInt(args[taken-1])
	if o.trim.MaxLen < 0 {
		err = Error("ERR The MAXLEN argument must be >= 0.")
	}
	return taken, err
}

// finishTrim checks that the options go together, and fills in the defaults.
func (o *xaddOptions) finishTrim(needsThreshold bool) error {
	const defaultLimit = 100 * streams.MaxChunkLen
	switch {
	case o.trim.Limit != 0 && !o.trims:
		return Error("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy")
	case needsThreshold && !o.trims:
		return Error("ERR syntax error, XTRIM must be called with a trimming strategy")
	case o.hasLimit && !o.trim.IsApproximate:
		return Error("ERR syntax error, LIMIT cannot be used without the special ~ option")
	case !o.hasLimit && o.trim.IsApproximate:
		o.trim.Limit = defaultLimit
	}
	o.trim.References = cmp.Or(o.trim.References, streams.KeepReferences)
	return nil
}

// takeAddOption is like takeTrimOption, for all the options of XADD.
func (o *xaddOptions) takeAddOption(args [][]byte) (taken int, err error) {
	switch {
	case is(args[0], "nomkstream"):
		o.needsStream = true
		return 1, nil
	case len(args) > 1 && is(args[0], "idmpauto"):
		return 2, o.setProducer("IDMPAUTO", args[1])
	case len(args) > 2 && is(args[0], "idmp"):
		o.token, err = args[2], o.setProducer("IDMP", args[1])
		if err == nil && len(o.token) == 0 {
			err = Error("ERR syntax error, IDMP requires a non-empty idempotent ID")
		}
		return 3, err
	}
	return o.takeTrimOption(args)
}

func (o *xaddOptions) setProducer(option string, producer []byte) error {
	switch {
	case o.producer != nil:
		return Error("ERR syntax error, IDMP/IDMPAUTO specified multiple times")
	case len(producer) == 0:
		return Errorf("ERR syntax error, %s requires a non-empty producer ID", option)
	}
	o.producer = producer
	return nil
}

// requestedID is the ID argument of XADD, which may leave either half to the server.
type requestedID struct {
	streams.ID
	hasMilliseconds, hasSequence bool
}

func parseRequestedID(arg []byte) (requestedID, error) {
	if is(arg, "*") {
		return requestedID{}, nil
	}
	milliseconds, isOpen := bytes.CutSuffix(arg, []byte("-*"))
	if isOpen && bytes.Contains(milliseconds, []byte("-")) {
		return requestedID{}, errStreamID
	}
	id, err := parseID(milliseconds)
	return requestedID{id, true, !isOpen}, err
}

func (r requestedID) resolve(last streams.ID, now int) (streams.ID, error) {
	id := r.ID
	if !r.hasMilliseconds {
		id.Milliseconds = uint64(now)
	}
	switch {
	case last == streams.MaxID:
		return id, Error("ERR The stream has exhausted the last possible ID, unable to add more items")
	case last.Less(id):
		return id, nil
	case !r.hasMilliseconds, !r.hasSequence && last.Next().Milliseconds == id.Milliseconds:
		return last.Next(), nil
	}
	return id, Error("ERR The ID specified in XADD is equal or smaller than the target stream top item")
}

// parseAdd takes the arguments after the key.
func (o *xaddOptions) parseAdd(args [][]byte) (id requestedID, pairs [][]byte, err error) {
	for len(args) > 0 && !is(args[0], "*") {
		taken, err := o.takeAddOption(args)
		if err != nil {
			return id, nil, err
		} else if taken == 0 {
			break
		}
		args = args[taken:]
	}
	if len(args) > 0 {
		id, err = parseRequestedID(args[0])
		pairs = args[1:]
	}
	// Redis refuses a whole ID too, but sends one to its replicas, and an import passes those commands on.
	if err == nil && o.producer != nil && id.hasMilliseconds && !id.hasSequence {
		err = Error("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs")
	}
	switch err = cmp.Or(err, o.finishTrim(false)); {
	case err != nil:
	case len(pairs) == 0 || len(pairs)%2 != 0:
		err = ArityError("xadd")
	case id.hasSequence && id.IsZero():
		err = Error("ERR The ID specified in XADD must be greater than 0-0")
	}
	return id, pairs, err
}

func xadd(ctx *Context, args [][]byte) error {
	var o xaddOptions
	requested, pairs, err := o.parseAdd(args[2:])
	if err != nil {
		return err
	}
	key, err := ctx.findKind(args[1], streams.Stream)
	if err != nil {
		return err
	} else if o.needsStream && !key.Exists() {
		ctx.Out.Null()
		return nil
	}
	var token streams.Token
	if o.producer != nil {
		token = o.tokenFor(pairs)
		if !requested.hasSequence && answerDuplicate(ctx, &key, token) {
			return nil
		}
	}
	id, err := requested.resolve(streams.Of(&key).Header().LastID, ctx.Now)
	if err != nil {
		return err
	}
	stream := streams.Edit(&key)
	stream.Add(id, pairs)
	stream.ExpireTokens(ctx.Now)
	if o.producer != nil {
		stream.AddToken(token, id)
	}
	replyID(ctx.Out, id)
	ctx.notify(streamEvents, "xadd", args[1])
	if o.trims && stream.Trim(&o.trim) > 0 {
		ctx.notify(streamEvents, "xtrim", args[1])
	}
	return nil
}

func xtrim(ctx *Context, args [][]byte) error {
	var o xaddOptions
	for options := args[2:]; len(options) > 0; {
		taken, err := o.takeTrimOption(options)
		if err != nil || taken == 0 {
			return cmp.Or(err, error(errSyntax))
		}
		options = options[taken:]
	}
	key, errKey := ctx.findKind(args[1], streams.Stream)
	if err := cmp.Or(o.finishTrim(true), errKey); err != nil {
		return err
	}
	removed := 0
	if key.Exists() {
		removed = streams.Edit(&key).Trim(&o.trim)
	}
	if removed > 0 {
		ctx.notify(streamEvents, "xtrim", args[1])
	}
	ctx.Out.Int(removed)
	return nil
}

func xsetid(ctx *Context, args [][]byte) error {
	id, err := parseID(args[2])
	entriesAdded, maxDeletedID := streams.Unknown, streams.ID{}
	for options := args[3:]; len(options) > 0 && err == nil; options = options[2:] {
		switch {
		case len(options) > 1 && is(options[0], "entriesadded"):
			entriesAdded, err = parseInt(options[1])
			if entriesAdded < 0 {
				err = Error("ERR entries_added must be positive")
			}
		case len(options) > 1 && is(options[0], "maxdeletedid"):
			maxDeletedID, err = parseID(options[1])
			if id.Less(maxDeletedID) {
				err = Error("ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id")
			}
		default:
			return errSyntax
		}
	}
	key, errKey := ctx.findStream(args[1])
	stream := streams.Of(&key)
	header := stream.Header()
	switch err = cmp.Or(err, errKey); {
	case err != nil:
		return err
	case id.Less(header.MaxDeletedID):
		return Error("ERR The ID specified in XSETID is smaller than current max_deleted_entry_id")
	case id.Less(stream.Last().ID):
		return Error("ERR The ID specified in XSETID is smaller than the target stream top item")
	case entriesAdded >= stream.Len():
		header.EntriesAdded = entriesAdded
	case entriesAdded != streams.Unknown:
		return Error("ERR The entries_added specified in XSETID is smaller than the target stream length")
	}
	header.LastID, header.MaxDeletedID = id, cmp.Or(maxDeletedID, header.MaxDeletedID)
	streams.Edit(&key).SetHeader(header)
	ctx.notify(streamEvents, "xsetid", args[1])
	ctx.Out.OK()
	return nil
}
