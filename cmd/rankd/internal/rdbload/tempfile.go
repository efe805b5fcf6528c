package rdbload

import "os"

// NewTempFile returns a file in $TMPDIR that has no name, so that it vanishes even if the process is killed.
func NewTempFile() (*os.File, error) {
	file, err := os.CreateTemp("", "rankd-import-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
