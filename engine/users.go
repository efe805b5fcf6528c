package engine

import (
	"cmp"
	"io"

	"rankd/engine/internal/command"
	"rankd/engine/internal/keyspace"
	"rankd/engine/internal/users"
	"rankd/engine/internal/value"
	"rankd/engine/internal/value/texts"
	"rankd/engine/internal/wire"
)

// Users is the stored users at one moment. It never changes.
type Users struct {
	Version int          // rises with every change, and is 0 until a user is stored
	Records []UserRecord // sorted by name
}

// UserRecord is a stored user. The engine does not look into its data.
type UserRecord struct {
	ID         int // is never given to another user, even one of the same name
	Name, Data string
}

// UserEdit replaces the data of one user. Empty data means that there is no such user.
type UserEdit struct{ Name, Old, New string }

var editUsersCommand = unlisted(command.EditUsers)

// EditUsers makes a call that applies all of the edits and answers 1. If some user's data is not
// what its edit expects, the call changes nothing and answers 0. It needs feature level 2, and must
// be the only call of its request.
func EditUsers(edits []UserEdit) Call {
	args := [][]byte{[]byte(editUsersCommand.Name)}
	for _, edit := range edits {
		args = append(args, []byte(edit.Name), []byte(edit.Old), []byte(edit.New))
	}
	return Call{Command: editUsersCommand, Args: args}
}

// Users returns the users as of the latest entry. It never waits. While a snapshot loads, they are the users from before.
func (e *Engine) Users() *Users { return e.users.Load() }

func (e *Engine) publishUsers(current *Users) {
	e.users.Store(current)
	e.guard.UsersChanged(current, e.hasRecovered)
}

func decodeUsers(encoded []byte) (*Users, error) {
	table, err := users.Decode(encoded)
	decoded := &Users{Version: table.Version}
	for _, record := range table.Records {
		decoded.Records = append(decoded.Records, UserRecord{ID: record.ID, Name: string(record.Name), Data: string(record.Data)})
	}
	return decoded, err
}

// Save writes the users with a checksum, for LoadUsers.
func (u *Users) Save(w io.Writer) error {
	table := users.Table{Version: u.Version}
	for _, record := range u.Records {
		table.Records = append(table.Records, users.Record{ID: record.ID, Name: []byte(record.Name), Data: []byte(record.Data)})
	}
	return wire.WriteFrame(w, table.Encode())
}

// LoadUsers reads what Users.Save wrote.
func LoadUsers(r io.Reader) (*Users, error) {
	encoded, err := wire.NewFrameReader(r).Next()
	if err != nil {
		return nil, err
	}
	return decodeUsers(encoded)
}

// ReadUsers parses a whole snapshot, as CheckSnapshot does, and keeps only its users.
func ReadUsers(snapshot io.Reader) (*Users, error) {
	var encoded []byte
	e := keyspace.NewExtractor(value.Types())
	e.Select(keyspace.InternalDB, users.Key, texts.String, func(r *wire.Reader) { encoded = texts.AppendPieces(encoded, r) })
	_, err := readSnapshot(snapshot, nil, e.Load)
	found, errUsers := decodeUsers(encoded)
	return found, cmp.Or(err, errUsers)
}
