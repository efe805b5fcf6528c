package sink

import (
	"context"
	"fmt"
	"os"
)

// jsonLines is a Target that writes each event as a line of JSON.
type jsonLines struct {
	out    *os.File
	isFile bool
	cursor cursorFile
	// lines holds what has yet to be written. After a write that failed, it starts in the middle of a line.
	lines []byte
}

// NewJSONLines returns a Target that keeps its position in a file.
func NewJSONLines(out *os.File, cursorPath string) Target {
	info, err := out.Stat()
	return &jsonLines{out: out, isFile: err == nil && info.Mode().IsRegular(), cursor: cursorFile{path: cursorPath}}
}

func (j *jsonLines) Open(context.Context) (position string, err error) {
	if err := j.flush(); err != nil {
		return "", err
	}
	return j.cursor.read()
}

func (j *jsonLines) Write(_ context.Context, events []Event, position string) error {
	for i := range events {
		j.lines = append(events[i].appendJSON(j.lines), '\n')
	}
	if err := j.flush(); err != nil {
		return err
	}
	return j.cursor.write(position)
}

func (j *jsonLines) flush() error {
	if len(j.lines) == 0 {
		return nil
	}
	n, err := j.out.Write(j.lines)
	j.lines = j.lines[:copy(j.lines, j.lines[n:])]
	if err == nil && j.isFile { // The cursor must not outlast the lines before it.
		err = j.out.Sync()
	}
	if err != nil {
		return fmt.Errorf("the output: %w", err)
	}
	return nil
}

func (j *jsonLines) Close() {}
