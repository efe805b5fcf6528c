package snapstore

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// largeFile returns the path and contents of a new file, and the file opened for writing.
func largeFile(t *testing.T) (path string, data []byte, file *os.File) {
	t.Helper()
	path, data = filepath.Join(t.TempDir(), "old"), bytes.Repeat([]byte("x"), 2*shrinkStepBytes+1)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	return path, data, file
}

func TestARemovedFileShrinksOnlyAfterItsReaderHasFinished(t *testing.T) {
	path, data, file := largeFile(t)
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	go func() {
		shrinkUnlinked(file)
		close(done)
	}()
	time.Sleep(2 * readerPollInterval)
	if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("the reader got %d of %d bytes: %v", len(got), len(data), err)
	}
	if err := reader.Close(); err != nil {
		t.Fatal(err)
	}
	<-done
}

func TestAFileWithAnotherNameStaysWhole(t *testing.T) {
	path, data, file := largeFile(t)
	if err := os.Rename(path, path+".kept"); err != nil {
		t.Fatal(err)
	}
	shrinkUnlinked(file)
	if got, err := os.ReadFile(path + ".kept"); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("the file has %d of %d bytes: %v", len(got), len(data), err)
	}
}
