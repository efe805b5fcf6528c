package datadir

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"rankd/engine"
	"rankd/raftfsm/internal/fsync"
)

const usersName, newUsersName = "users", "users.new"

// ReadUsers returns what WriteUsers last wrote, or no users if it never has.
func (d *Dir) ReadUsers() (*engine.Users, error) {
	path := d.join(usersName)
	file, err := d.fs.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return new(engine.Users), nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // The file was only read.
	users, err := engine.LoadUsers(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w; it is only a copy, so you may delete it, but the node then knows no users until it has loaded its data", path, err)
	}
	return users, nil
}

// WriteUsers replaces the folder's copy of the users, atomically and durably.
func (d *Dir) WriteUsers(users *engine.Users) error {
	if err := d.writeUsers(users); err != nil {
		return fmt.Errorf("data folder %s: write the copy of the users: %w", d.path, err)
	}
	return nil
}

func (d *Dir) writeUsers(users *engine.Users) error {
	file, err := d.fs.Create(d.join(newUsersName), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if err := cmp.Or(makePrivate(file), users.Save(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := d.fs.Rename(d.join(newUsersName), d.join(usersName)); err != nil {
		return err
	}
	return fsync.Dir(d.fs, d.path)
}

// makePrivate hides the hashes of passwords even if the operator has made the data folder readable to all.
func makePrivate(file vfs.File) error {
	if file.Fd() == vfs.InvalidFd { // The file is in a simulated file system.
		return nil
	}
	return syscall.Fchmod(int(file.Fd()), 0o600)
}
