package rdbload

// XCLAIM and XIDMPRECORD work only on an entry that the stream has. So an entry that is pending or has a token, but was
// trimmed or deleted, is added as a placeholder, and removed again at the end.

import (
	"bytes"
	"strconv"

	"rankd/cmd/rankd/internal/rdb"
)

type streamProgress struct {
	exists bool
	// firstID is that of the first real entry, and zero while there is none.
	firstID rdb.ID
	// trimmed counts the placeholders before that entry, and deleted has the later ones.
	trimmed int
	deleted []rdb.ID
	// counters set the groups' counts of read entries, which must not exceed the stream's own count.
	counters [][][]byte
}

func words(text string) [][]byte { return bytes.Fields([]byte(text)) }

func (w *valueWriter) emitAll(commands ...[][]byte) error {
	for _, args := range commands {
		if err := w.emit(args); err != nil {
			return err
		}
	}
	return nil
}

func (w *valueWriter) Entry(id rdb.ID, fieldsAndValues [][]byte) error {
	for len(w.referenced) > 0 && w.referenced[0].Compare(id) < 0 {
		if err := w.addPlaceholder(); err != nil {
			return err
		}
	}
	if len(w.referenced) > 0 && w.referenced[0] == id {
		w.referenced = w.referenced[1:]
	}
	if w.stream.firstID == (rdb.ID{}) {
		w.stream.firstID = id
	}
	w.stream.exists = true
	return w.emit(append(Command("XADD", w.name, id.Bytes()), fieldsAndValues...))
}

func (w *valueWriter) addPlaceholder() error {
	id := w.referenced[0]
	w.referenced, w.stream.exists = w.referenced[1:], true
	if w.stream.firstID == (rdb.ID{}) {
		w.stream.trimmed++
	} else {
		w.stream.deleted = append(w.stream.deleted, id)
	}
	return w.emit(Command("XADD", w.name, id.Bytes(), nil, nil))
}

// endEntries adds the last placeholders, and creates the stream if it is still missing.
func (w *valueWriter) endEntries() error {
	for len(w.referenced) > 0 {
		if err := w.addPlaceholder(); err != nil {
			return err
		}
	}
	if w.stream.exists {
		return nil
	}
	w.stream.exists = true
	group := []byte("rankd")
	return w.emitAll(append(w.groupCommand("CREATE", group), words("0 MKSTREAM")...), w.groupCommand("DESTROY", group))
}

func (w *valueWriter) groupCommand(subcommand string, args ...[]byte) [][]byte {
	return append(Command("XGROUP", []byte(subcommand), w.name), args...)
}

func (w *valueWriter) Group(group *rdb.Group) error {
	if err := w.endEntries(); err != nil {
		return err
	}
	commands := [][][]byte{w.groupCommand("CREATE", group.Name, group.LastID.Bytes())}
	for _, consumer := range group.Consumers {
		commands = append(commands, w.groupCommand("CREATECONSUMER", group.Name, consumer))
	}
	if group.EntriesRead >= 0 {
		w.stream.counters = append(w.stream.counters, w.groupCommand("SETID", group.Name, group.LastID.Bytes(), []byte("ENTRIESREAD"), Decimal(group.EntriesRead)))
	}
	err := w.emitAll(commands...)
	for i := 0; i < len(group.Pending) && err == nil; i++ {
		err = w.emit(w.pendingCommand(group, group.Pending[i]))
	}
	return err
}

func (w *valueWriter) pendingCommand(group *rdb.Group, p rdb.Pending) [][]byte {
	var args [][]byte
	if p.Consumer == rdb.Released {
		args = Command("XNACK", w.name, group.Name, []byte("FAIL"), []byte("IDS"), Decimal(1), p.ID.Bytes())
	} else {
		args = Command("XCLAIM", w.name, group.Name, group.Consumers[p.Consumer], Decimal(0), p.ID.Bytes(), []byte("TIME"), Decimal(p.DeliveredAt), []byte("JUSTID"))
	}
	return append(args, []byte("RETRYCOUNT"), strconv.AppendUint(nil, p.Deliveries, 10), []byte("FORCE"))
}

func (w *valueWriter) StreamEnd(state rdb.StreamState) error {
	if err := w.endEntries(); err != nil {
		return err
	}
	var commands [][][]byte
	if state.MaxTokens > 0 {
		commands = append(commands, Command("XCFGSET", w.name,
			[]byte("IDMP-DURATION"), Decimal(int64(state.TokenSeconds)), []byte("IDMP-MAXSIZE"), Decimal(int64(state.MaxTokens))))
	}
	for _, token := range state.Tokens {
		commands = append(commands, Command("XIDMPRECORD", w.name, token.Producer, token.Name, token.ID.Bytes()))
	}
	// XDEL would raise the largest deleted ID, which trimming leaves alone.
	if s := w.stream; s.trimmed > 0 && s.firstID == (rdb.ID{}) {
		commands = append(commands, Command("XTRIM", w.name, []byte("MAXLEN"), Decimal(0)))
	} else if s.trimmed > 0 {
		commands = append(commands, Command("XTRIM", w.name, []byte("MINID"), s.firstID.Bytes()))
	}
	for _, id := range w.stream.deleted {
		commands = append(commands, Command("XDEL", w.name, id.Bytes()))
	}
	commands = append(commands, Command("XSETID", w.name, state.LastID.Bytes(),
		[]byte("ENTRIESADDED"), strconv.AppendUint(nil, state.EntriesAdded, 10), []byte("MAXDELETEDID"), state.MaxDeletedID.Bytes()))
	return w.emitAll(append(commands, w.stream.counters...)...)
}
