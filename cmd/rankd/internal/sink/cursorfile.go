package sink

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// cursorFile keeps the position of a target that has no place for it. A crash may leave an earlier
// position, so such a target gets each event at least once.
type cursorFile struct {
	path   string
	stored string
}

// read also writes the file, so that a wrong path is found before any event goes out.
func (f *cursorFile) read() (position string, err error) {
	content, err := os.ReadFile(f.path)
	f.stored = strings.TrimSpace(string(content))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = f.replace(f.stored)
	}
	if err != nil {
		return "", setupError(fmt.Errorf("the cursor file: %w", err))
	}
	return f.stored, nil
}

func (f *cursorFile) write(position string) error {
	if position == f.stored {
		return nil
	}
	if err := f.replace(position); err != nil {
		return fmt.Errorf("the cursor file: %w", err)
	}
	f.stored = position
	return nil
}

func (f *cursorFile) replace(position string) error {
	file, err := os.OpenFile(f.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, position)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), f.path)
}
